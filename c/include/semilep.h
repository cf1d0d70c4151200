/* The C interface of semilep: single decays B -> D pi l nu, for a generator of full events.
 *
 * Link with -lsemilep_c. docs/generate.md describes the model and its use in EvtGen.
 * SPDX-License-Identifier: MIT OR Apache-2.0 */

#ifndef SEMILEP_H
#define SEMILEP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One decay mode with its tables. It never changes, so threads may share it. */
typedef struct semilep_decayer semilep_decayer;

/* Tabulates a mode. Returns NULL on failure.
 *
 * particles   The PDG codes of the B, and then of its four products in any order. They set the
 *             channel and the lepton.
 * model_file  The path of a model file in UTF-8, or NULL for the default model.
 * settings    `count` strings "key=value", which change keys of that model. NULL if there are none. */
semilep_decayer *semilep_open(const int32_t particles[5], const char *model_file,
                              const char *const *settings, size_t count);

/* Makes one decay. Returns 0, or 1 on failure, which leaves `momenta` as it was.
 *
 * seed, index  Random bits from the host. The decay depends on nothing else, and every pair gives
 *              an independent one.
 * masses       The host's masses in GeV, in the order of `particles`. They must lie within 2 MeV of
 *              the model's.
 * momenta      Receives E, px, py and pz of each product in turn, in GeV in the B's rest frame. */
int semilep_decay(const semilep_decayer *decayer, uint64_t seed, uint64_t index,
                  const double masses[5], double momenta[16]);

/* The mode's branching fraction within the model's mass range, or NaN on failure. */
double semilep_branching_fraction(const semilep_decayer *decayer);

/* Frees a mode. NULL is allowed. */
void semilep_close(semilep_decayer *decayer);

/* The cause of this thread's last failure, in UTF-8. It is valid until the next one. */
const char *semilep_error(void);

#ifdef __cplusplus
}
#endif

#endif
