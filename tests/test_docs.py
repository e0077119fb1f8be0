import re

import pytest

from pages import PAGES, ROOT, blocks_of
from ranks import BIN, command, run


@pytest.mark.parametrize("code", [code for _, code in blocks_of("python")], ids=len)
def test_python_examples_run_and_check_their_result(code):
    assert "assert" in code
    exec(code, {})


HOST = """
#include <podleap/podleap.hpp>
#include "toy.hpp"
struct Solver {
  Toy toy{.first = 0, .rows = 6};
  int resumed = 0;
  double stable_dt() { return 0.3; }
  void step(double dt) { toy.step(dt); }
  void resume() { ++resumed; }
};
int main() {
  double t = 0, t_end = 60;
  Solver solver;
  solver.toy.set(0);
  const MPI_Comm comm = MPI_COMM_NULL;
  const Index nx = 6, ny = 4, row_stride = 4, halo = 0, i0 = 0;
  auto &u = solver.toy.fields[0], &v = solver.toy.fields[1];
  std::vector<double> p(48);
  const auto view = [&](int n) { return FieldView(solver.toy.fields[n].data(), {nx, ny}); };
  const FieldView xx = view(2), xy = view(3), yy = view(4);
  LOOP
  return solver.resumed < 6;
}
"""


def test_the_guides_loop_leaps(toy_model, tmp_path):
    ((_, loop),) = blocks_of("cpp")
    (tmp_path / "host.cpp").write_text(HOST.replace("LOOP", loop))
    (tmp_path / "model").symlink_to(toy_model)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(host CXX)\nadd_executable(solver host.cpp)\n"
        f'include_directories("{ROOT}/tests/cpp")\n' + blocks_of("cmake")[0][1]
    )
    package = command("config", "--cmake-dir").stdout.strip()
    run(BIN / "cmake", "-S", tmp_path, "-B", tmp_path, f"-Dpodleap_DIR={package}")
    run(BIN / "cmake", "--build", tmp_path)
    run(tmp_path / "solver", cwd=tmp_path)


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (
                    page,
                    anchor,
                )
