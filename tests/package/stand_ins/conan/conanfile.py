"""Stands in for one of the registry's packages, by the name that it is exported under, with the system's copy."""

import subprocess

from conan import ConanFile


class StandIn(ConanFile):
    package_type = "header-library"

    def package_info(self):
        self.cpp_info.includedirs = []
        if self.name == "openmpi":
            self.cpp_info.cxxflags = subprocess.check_output(["mpicxx", "--showme:compile"], text=True).split()
            self.cpp_info.system_libs = ["mpi_cxx", "mpi"]
