"""The tables and chart that tools/compare makes from recorded times."""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

REPORT = Path(__file__).resolve().parents[2] / "tools/compare/report.py"
TIMES = """\
suite,dtype,layout,groups,m,n,k,gemmrt_us,constant_weights_us,cublaslt_us,deepgemm_us,card,versions
deepseek,fp8,nk,1,16,512,7168,1,0.5,9,8,Card <1>,v1
deepseek,fp8,nk,1,128,512,7168,4,4,2,3,Card <1>,v1
deepseek,fp8,nk,1,2048,512,7168,10,10,11,,Card <1>,v1
deepseek,fp8,nk,1,4096,512,7168,,,20,20,Card <1>,v1
"""
LAYER_TIMES = """\
suite,dtype,layout,groups,m,n,k,top_k,gemmrt_us,prefetch_us,deepgemm_us,floor_us,foreign_gemmrt_us,foreign_deepgemm_us,card,versions
deepseek,fp8,nk,1,16,512,7168,0,4,,8,,8,10,Card,v1
linear,fp8,nk,1,16,512,7168,0,8,6,12,2,,,Card,v1
moe-layer,fp8,skewed,256,8,7168,256,8,120,,,100,,,Card,v1
"""
PAGE = "before\n<!-- table: summary -->\nstale\n<!-- end table -->\nafter\n"


class Report(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.times, self.page, self.chart = (
            Path(folder.name, name) for name in ("times.csv", "page.md", "chart.svg")
        )
        self.times.write_text(TIMES)
        self.page.write_text(PAGE)

    def report(self):
        command = [sys.executable, "-B", REPORT, self.times]
        command += ["--page", self.page, "--chart", self.chart]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_means_are_geometric_and_over_the_faster_peer(self):
        assert self.report().returncode == 0
        text = self.page.read_text(encoding="utf-8")
        rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]
        assert ["deepseek, M ≤ 128", "2", "2.00", "0.50 at fp8 nk 128x512x7168", "2.83"] in rows
        assert ["deepseek, M ≥ 2048", "1 of 2", "1.10"] in [row[:3] for row in rows]

    def test_only_the_marked_part_of_a_page_changes(self):
        self.report()
        text = self.page.read_text(encoding="utf-8")
        assert text.startswith("before\n")
        assert text.endswith("\nafter\n")
        assert "stale" not in text
        self.report()
        assert self.page.read_text(encoding="utf-8") == text

    def test_the_chart_has_a_bar_for_each_timed_shape(self):
        self.report()
        kinds = [element.get("class") for element in ElementTree.parse(self.chart).iter()]
        assert (kinds.count("faster"), kinds.count("slower")) == (2, 1)

    def test_an_input_is_never_replaced(self):
        self.chart = self.times
        assert self.report().returncode == 2
        assert self.times.read_text() == TIMES

    def test_layers_and_foreign_kernels_have_their_own_rows(self):
        self.times.write_text(LAYER_TIMES)
        assert self.report().returncode == 0
        lines = self.page.read_text(encoding="utf-8").splitlines()
        rows = {
            cells[0]: cells[1:]
            for cells in (re.split(r" *\| *", line)[1:-1] for line in lines)
            if cells
        }
        assert rows["deepseek, M ≤ 128"][1] == "2.00"
        assert rows["deepseek, M ≤ 16, behind a foreign kernel"][1] == "1.25"
        assert rows["linear, M ≤ 32"] == ["1", "1.50", "1.50 at fp8 nk 16x512x7168", "2.00", "4.00"]
        assert rows["moe-layer, fp8, skewed routing"] == ["1", "", "", "", "1.20"]

    def test_a_damaged_file_is_named_and_nothing_is_written(self):
        self.times.write_text(TIMES.replace(",10,10,", ",ten,10,"))
        result = self.report()
        assert result.returncode == 2
        assert "times.csv, line 4" in result.stderr
        assert self.page.read_text() == PAGE
        assert not self.chart.exists()


if __name__ == "__main__":
    unittest.main()
