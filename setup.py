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
MODULES = ["_native", "_bam", "_expression", "_fasta", "_intervals", "_numbers", "_overlaps"]
CMAKE = os.path.join(cmake.CMAKE_BIN_DIR, "cmake")


class BuildWithCMake(build_ext):
    @property
    def folder(self) -> Path:
        return ROOT / "build" / f"cmake-{self.plat_name}-{sys.implementation.cache_tag}"

    def build_extensions(self) -> None:
        settings = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_MAKE_PROGRAM": os.path.join(ninja.BIN_DIR, "ninja"),
            "GENOML_WERROR": os.environ.get("GENOML_WERROR", "OFF"),
            "Python_EXECUTABLE": sys.executable,
            "pybind11_DIR": pybind11.get_cmake_dir(),
        }
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        self.spawn(
            [CMAKE, "-S", str(ROOT / "src"), "-B", str(self.folder), "-GNinja", *definitions]
        )
        self.spawn([CMAKE, "--build", str(self.folder)])
        for extension in self.extensions:
            target = Path(self.get_ext_fullpath(extension.name))
            target.parent.mkdir(parents=True, exist_ok=True)
            self.copy_file(str(self.folder / target.name), str(target))

    def run(self) -> None:
        super().run()
        # The C API's headers and library go beside the modules, wherever those ended up.
        package = Path(self.get_ext_fullpath("genoml_fast._native")).parent.resolve()
        self.spawn([CMAKE, "--install", str(self.folder), "--prefix", str(package)])


setup(
    ext_modules=[Extension(f"genoml_fast.{name}", sources=[]) for name in MODULES],
    cmdclass={"build_ext": BuildWithCMake},
)
