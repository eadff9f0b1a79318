"""The Conan 2 recipe: `conan create .`"""

import json
from pathlib import Path

from conan import ConanFile
from conan.errors import ConanInvalidConfiguration
from conan.tools.files import copy


class Hetero(ConanFile):
    name = "hetero"
    description = "Heterogeneous memory and offload for C++20"
    license = "MIT"
    package_type = "header-library"
    settings = "os"
    options = {"with_level_zero": [True, False], "with_mpi": [True, False]}
    default_options = {"with_level_zero": False, "with_mpi": False}
    manual = "README.md", "CHANGELOG.md", "LICENSE", "docs/*.md", "docs/*.png", "examples/*pp"
    exports_sources = "include/*", "cmake/compiled/*", "cmake/algorithm/*", "tools/*", "cmake/conan.cmake", *manual
    no_copy_source = True

    def set_version(self) -> None:
        manifest = Path(self.recipe_folder, "cmake/vcpkg/hetero/vcpkg.json").read_text(encoding="utf-8")
        self.version = json.loads(manifest)["version"]

    def validate(self) -> None:
        if getattr(self.settings, "os") != "Linux":
            raise ConanInvalidConfiguration("hetero runs on Linux only")

    def has(self, option: str) -> bool:
        return bool(getattr(self.options, option))

    def requirements(self) -> None:
        self.requires("ms-gsl/[>=4.0.0 <5]")
        if self.has("with_level_zero"):
            self.requires("level-zero/[>=1.8 <2]")
        if self.has("with_mpi"):
            self.requires("openmpi/[>=4.1 <6]")

    def package_id(self) -> None:
        self.info.clear()

    def package(self) -> None:
        copy(self, "include/*", self.source_folder, self.package_folder)
        copy(self, "cmake/*", self.source_folder, self.package_folder)
        copy(self, "tools/*", self.source_folder, self.package_folder)
        copy(self, "LICENSE", self.source_folder, f"{self.package_folder}/licenses")
        for pattern in self.manual:
            copy(self, pattern, self.source_folder, f"{self.package_folder}/share/doc/hetero")

    def add_target(self, name: str, requires: list[str], system_libs: list[str]) -> None:
        component = self.cpp_info.components[name]
        component.set_property("cmake_target_name", f"hetero::{name}")
        component.requires = requires
        component.system_libs = system_libs
        component.bindirs = component.libdirs = []

    def package_info(self) -> None:
        # Conan's own target, of all components together, must not take the name of the first.
        self.cpp_info.set_property("cmake_target_name", "hetero::all")
        self.cpp_info.set_property("cmake_build_modules", ["cmake/conan.cmake"])
        self.add_target("hetero", ["ms-gsl::ms-gsl"], ["pthread", "dl"])
        self.cpp_info.components["hetero"].bindirs = ["tools/kernelc"]  # for hetero-c++
        self.add_target("cuda", ["hetero"], [])
        if self.has("with_level_zero"):
            self.add_target("level_zero", ["hetero", "level-zero::level-zero"], [])
        if self.has("with_mpi"):
            self.add_target("mpi", ["hetero", "openmpi::openmpi"], [])
