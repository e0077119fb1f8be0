/* podleap for C. The calls are those of the C++ classes, whose headers say what each does.
 *
 * Every call returns 0, or PODLEAP_ERROR with the cause in podleap_last_error(). A collective
 * call fails on every rank or on none. No call ends the program or lets an exception out. */

#ifndef PODLEAP_H
#define PODLEAP_H

#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { PODLEAP_SUCCESS, PODLEAP_ERROR };
enum { PODLEAP_FLOAT32, PODLEAP_FLOAT64 };
enum { PODLEAP_REFUSE, PODLEAP_OVERWRITE, PODLEAP_RESUME };
enum {
  PODLEAP_OBSERVE,
  PODLEAP_LEAP,
  PODLEAP_DECLINE,
  PODLEAP_COMMIT,
  PODLEAP_ROLLBACK,
  PODLEAP_SETTLED
};

/* A Coupler, a Recorder, a Checkpoint or a Model. */
typedef struct podleap_handle podleap_handle;

/* The host's own memory, without halos. Strides count values; all zero means C order. */
typedef struct podleap_view {
  void* data;
  int scalar;
  int axes;
  int64_t extents[3];
  int64_t strides[3];
} podleap_view;

/* Any member, or the whole, may be NULL. `offset` has one entry per axis, `indices` per value. */
typedef struct podleap_placement {
  const int64_t* offset;
  const int64_t* indices;
  const char* group;
  const podleap_view* weights;
} podleap_placement;

/* `variable` is "conformation", "log", "root", "cholesky", "log_cholesky" or "stress", or one of
 * those after "peterlin_". Members left at zero mean no bound, a modulus of 1 and a rest of 1. */
typedef struct podleap_polymer {
  const char* variable;
  double extensibility;
  double modulus;
  double rest;
} podleap_polymer;

/* Its pointers last until the next podleap_advance. `coefficients` is (1 + leapt, modes). */
typedef struct podleap_event {
  int kind;
  int overwritten;
  int on_probation;
  int trusted;
  double start;
  double time;
  double residual;
  double anomaly;
  int64_t leapt;
  const double* coefficients;
  const char* reason;
  int replay;
  double defect;
  const char* code;
  int modes;
  double distance;
} podleap_event;

/* That of this thread's last failed call. */
const char* podleap_last_error(void);

/* A Coupler's `model` may be NULL. `engine` is "native", "torchscript", or NULL to choose. `start`
 * may be NULL. `if_present` is PODLEAP_REFUSE, PODLEAP_OVERWRITE, PODLEAP_RESUME, or the last two
 * joined by |.
 */
int podleap_coupler_open(podleap_handle** coupler, const char* model, MPI_Comm comm,
                         const char* engine);
int podleap_model_open(podleap_handle** model, const char* path, MPI_Comm comm, const char* engine);
int podleap_recorder_open(podleap_handle** recorder, const char* path, MPI_Comm comm,
                          double interval, const double* start, int scalar, int if_present);
int podleap_checkpoint_open(podleap_handle** checkpoint, const char* path, MPI_Comm comm);
/* Collective. NULL is allowed. */
void podleap_close(podleap_handle* handle);

/* For any handle. `components` are xx, xy, yy, then zz, then xz and yz: 3, 4 or 6 of them. */
int podleap_bind(podleap_handle* handle, const char* name, const podleap_view* view,
                 const podleap_placement* placement);
int podleap_bind_polymer(podleap_handle* handle, const podleap_polymer* polymer, int count,
                         const podleap_view* components, const podleap_placement* placement);
int podleap_carry(podleap_handle* handle, const char* name, const podleap_view* view,
                  const podleap_placement* placement);
int podleap_fail(podleap_handle* handle, const char* message);

/* For a Coupler or a Recorder. podleap_limit_step lowers `dt` in place. */
int podleap_check(podleap_handle* handle);
int podleap_limit_step(podleap_handle* handle, double time, double* dt);
int podleap_due(podleap_handle* handle, double time, int* due);

/* For a Coupler, and podleap_set for a Model too. Values are text, as in "72" or "false". */
int podleap_set(podleap_handle* handle, const char* key, const char* value);
int podleap_load_settings(podleap_handle* coupler, const char* file);
int podleap_advance(podleap_handle* coupler, double time, double until, podleap_event* event);
int podleap_use_model(podleap_handle* coupler, const char* model, const char* engine);
int podleap_save_model(podleap_handle* coupler, const char* path, int if_present);
int podleap_reject(podleap_handle* coupler);
int podleap_fields_at(podleap_handle* coupler, double time, int count, const char* const* names,
                      const podleap_view* out);
int podleap_interval(podleap_handle* coupler, double* interval);

/* For a Recorder. `recorded` may be NULL. `values` holds the axes one after the other. */
int podleap_record(podleap_handle* recorder, double time, int* recorded);
int podleap_set_coordinates(podleap_handle* recorder, const char* field, int axes,
                            const int64_t* extents, const double* values);

/* For a Checkpoint. `coupler` may be NULL. */
int podleap_exists(podleap_handle* checkpoint, int* exists);
int podleap_save(podleap_handle* checkpoint, double time, podleap_handle* coupler);
int podleap_restore(podleap_handle* checkpoint, podleap_handle* coupler, double* time);

/* For a Model, and podleap_modes for a Coupler too. `seed` and `times` may be NULL. */
int podleap_modes(podleap_handle* handle, int* modes);
int podleap_window(podleap_handle* model, int* window);
int podleap_project(podleap_handle* model, double* coefficients);
int podleap_reconstruct(podleap_handle* model, const double* coefficients);
int podleap_rollout(podleap_handle* model, const double* history, int64_t members, int64_t steps,
                    double* future, const uint64_t* seed, const double* times);

/* For bindings to other languages: opens what `kind` names on a Fortran communicator, and fails
 * with a message of their own. */
int podleap_open_from_fortran(podleap_handle** handle, const char* kind, const char* path,
                              const MPI_Fint* comm, const char* engine, double interval,
                              const double* start, int scalar, int if_present);
int podleap_refuse(const char* message);

#ifdef __cplusplus
}
#endif

#endif
