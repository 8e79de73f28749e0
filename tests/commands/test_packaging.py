import shutil
import sys
import zipfile
from pathlib import Path

from commandline import run

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_of_both_packages(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "runs", "*.egg-info")
    )
    files = {
        path.relative_to(package.parent).as_posix()
        for package in (source / "emr_gym", source / "agents/emr_agents")
        for path in package.rglob("*")
        if path.is_file()
    }
    built = run(sys.executable, "-c", "from setuptools import build_meta; build_meta.build_wheel('dist')", cwd=source)
    assert built.status == 0, built.err
    [wheel] = source.glob("dist/*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == files
