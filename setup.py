"""Builds the package from settings.ini. The paper notebooks, profiles and web files ship in it as `_nbs/`,
and so do the circuits that the tour draws.

`visionclt.testing`, the tests' tiny models, does not ship. An editable install still finds it in the checkout.
"""

import shutil
from configparser import ConfigParser
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

parser = ConfigParser()
parser.read("settings.ini", encoding="utf-8")
settings = parser["DEFAULT"]


class BuildWithNotebooks(build_py):
    def run(self) -> None:
        super().run()
        shipped = Path(self.build_lib, "visionclt", "_nbs")
        shutil.rmtree(shipped, ignore_errors=True)
        for name in ("paper", "web"):
            shutil.copytree(Path("nbs", name), shipped / name, ignore=shutil.ignore_patterns(".*", "figures"))
        results = Path(self.build_lib, "visionclt", "figures", "laptop")
        results.mkdir(parents=True, exist_ok=True)
        for file in Path("figures", "laptop").glob("bundled_circuits*"):
            if file.suffix in (".csv", ".json"):
                shutil.copy(file, results)


setup(
    name=settings["lib_name"],
    version=settings["version"],
    description=settings["description"],
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    author=settings["author"],
    license="Apache-2.0",
    python_requires=f">={settings['min_python']}",
    packages=find_packages(include=["visionclt*"], exclude=["visionclt.testing"]),
    install_requires=settings["requirements"].split(),
    extras_require={
        "dev": settings["dev_requirements"].split(),
        "lab": ["jupyterlab>=4"],
        "docs": ["quarto-cli>=1.9"],
        "webdataset": ["webdataset"],
        "parquet": ["pyarrow"],
        "peft": ["peft>=0.18"],
    },
    entry_points={"console_scripts": settings["console_scripts"].split()},
    cmdclass={"build_py": BuildWithNotebooks},
)
