"""Builds the extension modules with CMake, which compiles in parallel and only what changed."""

import os
import sys
from pathlib import Path

import cmake
import ninja
import pybind11
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).parent.resolve()
MODULES = ["_native", "_bam", "_fasta", "_intervals", "_overlaps"]


class BuildWithCMake(build_ext):
    def build_extensions(self) -> None:
        folder = ROOT / "build" / f"cmake-{self.plat_name}-{sys.implementation.cache_tag}"
        program = os.path.join(cmake.CMAKE_BIN_DIR, "cmake")
        settings = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_MAKE_PROGRAM": os.path.join(ninja.BIN_DIR, "ninja"),
            "GENOML_WERROR": os.environ.get("GENOML_WERROR", "OFF"),
            "Python_EXECUTABLE": sys.executable,
            "pybind11_DIR": pybind11.get_cmake_dir(),
        }
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        self.spawn([program, "-S", str(ROOT / "src"), "-B", str(folder), "-GNinja", *definitions])
        self.spawn([program, "--build", str(folder)])
        for extension in self.extensions:
            target = Path(self.get_ext_fullpath(extension.name))
            target.parent.mkdir(parents=True, exist_ok=True)
            self.copy_file(str(folder / target.name), str(target))


setup(
    ext_modules=[Extension(f"genoml_fast.{name}", sources=[]) for name in MODULES],
    cmdclass={"build_ext": BuildWithCMake},
)
