#pragma once

#include <array>
#include <complex>
#include <podleap/podleap.hpp>
#include <vector>

using namespace podleap;

/// The flow of tests/toy.py.
struct Toy {
  Index first, rows;
  std::array<std::vector<double>, 5> fields{};

  static constexpr std::array rates{0.7, 1.1, 1.9};

  void set(double time) {
    for (auto& field : fields) field.resize(rows * 4);
    for (Index n = 0; n < rows * 4; ++n) {
      const Index i = first + n / 4, j = n % 4;
      const auto turn = std::polar(0.3 + 0.1 * j, rates[i % 3] * time + i + 2 * j);
      const std::array values{1 + turn.real(), turn.imag() - 0.5, 3 + turn.real(), turn.imag(),
                              3 - turn.real()};
      for (int f = 0; f < 5; ++f) fields[f][n] = values[f];
    }
  }

  void step(double dt) {
    for (Index n = 0; n < rows * 4; ++n) {
      const auto turn = std::polar(1.0, rates[(first + n / 4) % 3] * dt);
      const auto velocity = std::complex(fields[0][n] - 1, fields[1][n] + 0.5) * turn;
      const auto polymer = std::complex(fields[2][n] - 3, fields[3][n]) * turn;
      const std::array values{1 + velocity.real(), velocity.imag() - 0.5, 3 + polymer.real(),
                              polymer.imag(), 3 - polymer.real()};
      for (int f = 0; f < 5; ++f) fields[f][n] = values[f];
    }
  }

  void bind(HostFields& host) {
    set(0);
    const auto view = [&](int f) { return FieldView(fields[f].data(), {rows, 4}); };
    const Placement place{.offset = {first, 0}};
    host.bind("u", view(0), place);
    host.bind("v", view(1), place);
    host.bind_polymer(PolymerVariable::root, {.xx = view(2), .xy = view(3), .yy = view(4)}, place);
  }
};
