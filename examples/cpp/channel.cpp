// Pulsating Oldroyd-B channel flow, coupled to podleap. See ../README.md.

#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <podleap/podleap.hpp>
#include <string>
#include <vector>

// The solver knows nothing of podleap. Its arrays have one halo cell at each end.
struct Channel {
  static constexpr int cells = 32;
  static constexpr double h = 2.0 / cells, viscosity = 0.5, modulus = 0.5, period = 2;
  int rank = 0, ranks = 1, first = 0, n = 0;
  std::vector<double> u, xx, xy, yy;

  Channel() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    first = rank * cells / ranks;
    n = (rank + 1) * cells / ranks - first;
    u = xy = std::vector<double>(n + 2, 0);
    xx = yy = std::vector<double>(n + 2, 1);
  }

  void exchange(std::vector<double>& f, double at_wall) const {
    const int below = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    const int above = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
    f[0] = at_wall * f[1];
    f[n + 1] = at_wall * f[n];
    MPI_Sendrecv(&f[n], 1, MPI_DOUBLE, above, 0, &f[0], 1, MPI_DOUBLE, below, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(&f[1], 1, MPI_DOUBLE, below, 0, &f[n + 1], 1, MPI_DOUBLE, above, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }

  void fill_halos() { exchange(u, -1), exchange(xy, 1); }

  double stable_dt() const {
    double speed = *std::max_element(&u[1], &u[n + 1]);
    MPI_Allreduce(MPI_IN_PLACE, &speed, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return 0.0035 / (1 + 0.2 * speed);
  }

  void step(double t, double dt) {
    const std::vector<double> u0 = u, xy0 = xy;
    const double push = 2 + 3 * std::sin(2 * M_PI * t / period);
    for (int j = 1; j <= n; ++j) {
      const double shear = (u0[j + 1] - u0[j - 1]) / (2 * h);
      u[j] += dt * (push + viscosity * (u0[j + 1] - 2 * u0[j] + u0[j - 1]) / (h * h) +
                    modulus * (xy0[j + 1] - xy0[j - 1]) / (2 * h));
      xx[j] += dt * (2 * xy0[j] * shear + 1 - xx[j]);
      xy[j] += dt * (yy[j] * shear - xy0[j]);
      yy[j] += dt * (1 - yy[j]);
    }
    fill_halos();
  }

  double mean(const std::vector<double>& f) const {
    double sum = 0;
    for (int j = 1; j <= n; ++j) sum += f[j] / cells;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
  }
};

void bind(podleap::HostFields& host, Channel& flow) {
  const auto interior = [&](std::vector<double>& f) { return podleap::FieldView(&f[1], {flow.n}); };
  podleap::Placement place;
  place.offset = {flow.first};
  host.bind("u", interior(flow.u), place);
  host.bind_polymer(podleap::PolymerVariable::conformation,
                    {interior(flow.xx), interior(flow.xy), interior(flow.yy)}, place);
}

void record(Channel& flow, const std::string& path) {
  podleap::RecorderOptions options;
  options.interval = 0.1;
  options.start = 20;
  podleap::Recorder recorder(path, MPI_COMM_WORLD, options);
  bind(recorder, flow);
  recorder.check();
  for (double t = 0; t < 80 - 1e-9;) {
    const double dt = recorder.limit_step(t, flow.stable_dt());
    flow.step(t, dt);
    t += dt;
    recorder.record(t);
  }
}

void leap(Channel& flow, const std::string& model, const std::string& engine) {
  podleap::Coupler coupler(model, MPI_COMM_WORLD, podleap::engine_named(engine));
  bind(coupler, flow);
  const double end = 200;
  int leaps = 0;
  for (double t = 0; t < end - 1e-9;) {
    const double dt = coupler.limit_step(t, flow.stable_dt());
    flow.step(t, dt);
    t += dt;
    if (!coupler.due(t)) continue;
    const podleap::Event& event = coupler.advance(t, end);
    if (event.overwritten) {
      t = event.time;
      flow.fill_halos();
    }
    leaps += event.kind == podleap::EventKind::commit;
  }
  const double u = flow.mean(flow.u), xx = flow.mean(flow.xx);
  if (flow.rank == 0) std::printf("leaps %d, mean u %.6f, mean Cxx %.6f\n", leaps, u, xx);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int status = 0;
  try {
    Channel flow;
    const std::string task = argc > 2 ? argv[1] : "";
    if (task == "record") {
      record(flow, argv[2]);
    } else if (task == "leap") {
      leap(flow, argv[2], argc > 3 ? argv[3] : "auto");
    } else {
      throw podleap::Error("usage: channel record RECORDING | channel leap MODEL [ENGINE]");
    }
  } catch (const podleap::Error& error) {  // Every rank gets it, so all can leave in order.
    std::fprintf(stderr, "%s\n", error.what());
    status = 1;
  }
  MPI_Finalize();
  return status;
}
