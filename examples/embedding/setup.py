"""Builds sites.pyx against the installed package: python setup.py build_ext --inplace"""

from Cython.Build import cythonize
from setuptools import Extension, setup

import genoml_fast as gf

sites = Extension(
    "sites",
    ["sites.pyx"],
    include_dirs=[gf.get_include()],
    library_dirs=[gf.get_library_dir()],
    runtime_library_dirs=[gf.get_library_dir()],
    libraries=["genoml"],
)
setup(ext_modules=cythonize([sites], include_path=[gf.get_include()], language_level=3))
