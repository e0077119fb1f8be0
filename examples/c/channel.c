/* Pulsating Oldroyd-B channel flow, coupled to podleap. See ../README.md. */

#include <math.h>
#include <mpi.h>
#include <podleap/podleap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The solver knows nothing of podleap. It interleaves its variables, with a halo cell at each end.
 */
enum { CELLS = 32 };
enum { U, XX, XY, YY, VARIABLES };
static const double h = 2.0 / CELLS, viscosity = 0.5, modulus = 0.5, period = 2;
static int rank, ranks, n;
static int64_t first;
static double q[CELLS + 2][VARIABLES];

static void fill_halos(void) {
  const int below = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int above = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
  for (int v = 0; v < VARIABLES; ++v) {
    q[0][v] = v == U ? -q[1][v] : q[1][v];
    q[n + 1][v] = v == U ? -q[n][v] : q[n][v];
  }
  MPI_Sendrecv(q[n], VARIABLES, MPI_DOUBLE, above, 0, q[0], VARIABLES, MPI_DOUBLE, below, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(q[1], VARIABLES, MPI_DOUBLE, below, 0, q[n + 1], VARIABLES, MPI_DOUBLE, above, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double stable_dt(void) {
  double speed = q[1][U];
  for (int j = 2; j <= n; ++j) speed = fmax(speed, q[j][U]);
  MPI_Allreduce(MPI_IN_PLACE, &speed, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return 0.0035 / (1 + 0.2 * speed);
}

static void step(double t, double dt) {
  double old[CELLS + 2][VARIABLES];
  memcpy(old, q, sizeof q);
  const double push = 2 + 3 * sin(2 * M_PI * t / period);
  for (int j = 1; j <= n; ++j) {
    const double *down = old[j - 1], *here = old[j], *up = old[j + 1];
    const double shear = (up[U] - down[U]) / (2 * h);
    q[j][U] += dt * (push + viscosity * (up[U] - 2 * here[U] + down[U]) / (h * h) +
                     modulus * (up[XY] - down[XY]) / (2 * h));
    q[j][XX] += dt * (2 * here[XY] * shear + 1 - here[XX]);
    q[j][XY] += dt * (here[YY] * shear - here[XY]);
    q[j][YY] += dt * (1 - here[YY]);
  }
  fill_halos();
}

static double mean(int v) {
  double sum = 0;
  for (int j = 1; j <= n; ++j) sum += q[j][v] / CELLS;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

/* The ranks have the same time, so a call fails on all or on none, and all can leave in order. */
static void check(int status) {
  if (status == PODLEAP_SUCCESS) return;
  fprintf(stderr, "%s\n", podleap_last_error());
  MPI_Finalize();
  exit(1);
}

static void bind(podleap_handle* handle) {
  podleap_view views[VARIABLES];
  for (int v = 0; v < VARIABLES; ++v)
    views[v] = (podleap_view){&q[1][v], PODLEAP_FLOAT64, 1, {n}, {VARIABLES}};
  const podleap_placement place = {.offset = &first};
  check(podleap_bind(handle, "u", &views[U], &place));
  check(podleap_bind_polymer(handle, &(podleap_polymer){.variable = "conformation"}, 3, &views[XX],
                             &place));
  check(podleap_check(handle));
}

static double take_step(podleap_handle* handle, double t) {
  double dt = stable_dt();
  check(podleap_limit_step(handle, t, &dt));
  step(t, dt);
  return t + dt;
}

static void record(const char* path) {
  podleap_handle* recorder;
  const double start = 20;
  check(podleap_recorder_open(&recorder, path, MPI_COMM_WORLD, 0.1, &start, PODLEAP_FLOAT32,
                              PODLEAP_REFUSE));
  bind(recorder);
  for (double t = 0; t < 80 - 1e-9;) {
    t = take_step(recorder, t);
    check(podleap_record(recorder, t, NULL));
  }
  podleap_close(recorder);
}

static void leap(const char* model, const char* engine) {
  podleap_handle* coupler;
  check(podleap_coupler_open(&coupler, model, MPI_COMM_WORLD, engine));
  bind(coupler);
  const double end = 200;
  int leaps = 0, due;
  for (double t = 0; t < end - 1e-9;) {
    t = take_step(coupler, t);
    check(podleap_due(coupler, t, &due));
    if (!due) continue;
    podleap_event event;
    check(podleap_advance(coupler, t, end, &event));
    if (event.overwritten) {
      t = event.time;
      fill_halos();
    }
    leaps += event.kind == PODLEAP_COMMIT;
  }
  podleap_close(coupler);
  const double u = mean(U), xx = mean(XX);
  if (rank == 0) printf("leaps %d, mean u %.6f, mean Cxx %.6f\n", leaps, u, xx);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  first = rank * CELLS / ranks;
  n = (rank + 1) * CELLS / ranks - (int)first;
  for (int j = 0; j < n + 2; ++j) q[j][XX] = q[j][YY] = 1;
  if (argc > 2 && strcmp(argv[1], "record") == 0) {
    record(argv[2]);
  } else if (argc > 2 && strcmp(argv[1], "leap") == 0) {
    leap(argv[2], argv[3]);
  } else {
    check(podleap_refuse("usage: channel record RECORDING | channel leap MODEL [ENGINE]"));
  }
  MPI_Finalize();
  return 0;
}
