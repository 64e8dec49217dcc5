import re
import sys
from pathlib import Path

import pytest
from commands import CHECKOUT, run


def examples(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (CHECKOUT / page).read_text(), re.M | re.S)
    assert found, f"{page} has no {language} example"
    return found


def test_the_readmes_c(install):
    for example in examples("README.md", "c"):
        Path("example.c").write_text(example)
        install.build_and_run("cc", "-std=c11", "-Wall", "-Werror", "example.c")


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python(wheel, page):
    """A page's examples run as one program, so that each may build on those before it."""
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target", "site", wheel)
    Path("example.py").write_text("\n".join(examples(page, "python")))
    run(sys.executable, "example.py", PYTHONPATH="site")
