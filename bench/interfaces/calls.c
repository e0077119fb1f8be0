#include <podleap/podleap.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(int argc, char** argv) {
  const int side = atoi(argv[argc - 3]), steps = atoi(argv[argc - 2]), calls = atoi(argv[argc - 1]);
  podleap_handle* model = NULL;
  int modes = 0, window = 0, failed = podleap_model_open(&model, argv[1], MPI_COMM_NULL, NULL);
  failed |= podleap_modes(model, &modes) | podleap_window(model, &window);
  double *history = calloc(window * modes, 8), *future = calloc(steps * modes, 8);
  const podleap_view q = {calloc(side * side, 4), PODLEAP_FLOAT32, 2, {side, side}, {0}};
  failed |= podleap_bind(model, "q", &q, NULL);
  for (int job = 0; job < 3; ++job) {
    double began = 0;
    for (int n = -1; n < calls; ++n) {
      if (n == 0) began = now();
      failed |= job == 0   ? podleap_project(model, future)
                : job == 1 ? podleap_rollout(model, history, 1, steps, future, NULL, NULL)
                           : podleap_reconstruct(model, future);
    }
    printf("%g ", (now() - began) / calls);
  }
  return failed;
}
