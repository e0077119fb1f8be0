#include <chrono>
#include <cstdio>
#include <podleap/podleap.hpp>
#include <string>
#include <vector>

int main(int /*argc*/, char** argv) {
  const podleap::Index side = std::stol(argv[2]), steps = std::stol(argv[3]),
                       calls = std::stol(argv[4]);
  podleap::Model model(argv[1]);
  std::vector<float> q(side * side);
  std::vector<double> history(model.window() * model.modes()), future(steps * model.modes());
  model.bind("q", {q.data(), {side, side}});
  const auto time = [&](const auto& call) {
    call();
    const auto began = std::chrono::steady_clock::now();
    for (int n = 0; n < calls; ++n) call();
    std::printf(
        "%g ",
        std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() / calls);
  };
  time([&] { model.project(future.data()); });
  time([&] { model.rollout(history.data(), 1, steps, future.data()); });
  time([&] { model.reconstruct(future.data()); });
}
