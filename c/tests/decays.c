/* Uses the interface as a generator would. Run with a folder for scratch files. */

#include <math.h>
#include <semilep.h>
#include <stdio.h>
#include <string.h>

static int failures = 0;

#define CHECK(condition) check(condition, #condition, __LINE__)

static void check(int holds, const char *condition, int line) {
    if (!holds && ++failures <= 20) {
        fprintf(stderr, "line %d: %s fails; the last error was: %s\n", line, condition, semilep_error());
    }
}

static int error_has(const char *words) { return strstr(semilep_error(), words) != NULL; }

static double mass_squared(const double *p) { return p[0] * p[0] - p[1] * p[1] - p[2] * p[2] - p[3] * p[3]; }

static double pair_mass(const double *p, const double *q) {
    const double sum[4] = {p[0] + q[0], p[1] + q[1], p[2] + q[2], p[3] + q[3]};
    return sqrt(mass_squared(sum));
}

static double triple_product(const double *a, const double *b, const double *c) {
    return a[1] * (b[2] * c[3] - b[3] * c[2]) + a[2] * (b[3] * c[1] - b[1] * c[3]) + a[3] * (b[1] * c[2] - b[2] * c[1]);
}

/* The masses are those of EvtGen 2.2.3's table, which are not quite ours. */
static const struct {
    int32_t codes[3];
    double masses[3];
} CHANNELS[4] = {
    {{-521, 411, -211}, {5.27933, 1.86965, 0.13957061}},
    {{-511, 421, 211}, {5.27964, 1.86483, 0.13957061}},
    {{-521, 421, 111}, {5.27933, 1.86483, 0.134977}},
    {{-511, 411, 111}, {5.27964, 1.86965, 0.134977}},
};
static const double LEPTON_MASSES[3] = {0.00051099895, 0.10565837, 1.77686};
static const int32_t MUON_MODE[5] = {-521, 411, -211, 13, -14};
static const double MUON_MASSES[5] = {5.27933, 1.86965, 0.13957061, 0.10565837, 0};

static void a_mode_conserves_momentum_on_the_hosts_shells(int channel, int lepton, int sign) {
    const int32_t *codes = CHANNELS[channel].codes;
    const double *hadrons = CHANNELS[channel].masses;
    /* Not in the order D, pi, l, nu. */
    const int32_t particles[5] = {sign * codes[0], -sign * (12 + 2 * lepton), codes[2] == 111 ? 111 : sign * codes[2],
                                  sign * (11 + 2 * lepton), sign * codes[1]};
    const double masses[5] = {hadrons[0], 0, hadrons[2], LEPTON_MASSES[lepton], hadrons[1]};
    semilep_decayer *decayer = semilep_open(particles, NULL, NULL, 0);
    CHECK(decayer != NULL);
    for (uint64_t index = 0; decayer && index < 2000; ++index) {
        double p[16];
        CHECK(semilep_decay(decayer, 7, index, masses, p) == 0);
        for (int i = 0; i < 4; ++i) {
            CHECK(fabs(mass_squared(p + 4 * i) - masses[1 + i] * masses[1 + i]) < 1e-9);
            CHECK(fabs(p[i] + p[4 + i] + p[8 + i] + p[12 + i] - (i == 0 ? masses[0] : 0)) < 1e-9);
        }
        CHECK(pair_mass(p + 4, p + 12) < 2.3001);
    }
    semilep_close(decayer);
}

/* In tests/reference/evtgen_angles.csv, (D x pi) . l has the sign of sin(chi) for l-, and the other for l+.
 * cells_default.csv has 0.63136 of the events at sin(chi) > 0. */
static void the_triple_product_has_the_reference_asymmetry(int sign) {
    const int32_t particles[5] = {sign * -521, sign * 411, sign * -211, sign * 11, sign * -12};
    const double masses[5] = {5.27933, 1.86965, 0.13957061, 0.00051099895, 0};
    const int events = 400000;
    semilep_decayer *decayer = semilep_open(particles, NULL, NULL, 0);
    int positive = 0;
    for (int seed = 0; seed < events; ++seed) {
        double p[16] = {0};
        CHECK(semilep_decay(decayer, (uint64_t)seed << 30, UINT64_MAX, masses, p) == 0);
        positive += sign * triple_product(p, p + 4, p + 8) > 0;
    }
    CHECK(fabs((double)positive / events - 0.63136) < 4 * 0.5 / sqrt(events));
    semilep_close(decayer);
}

static void the_random_bits_alone_decide_a_decay(void) {
    semilep_decayer *first = semilep_open(MUON_MODE, NULL, NULL, 0), *second = semilep_open(MUON_MODE, NULL, NULL, 0);
    double a[16] = {0}, b[16] = {0};
    semilep_decay(first, 1, 2, MUON_MASSES, a);
    semilep_decay(second, 1, 3, MUON_MASSES, b);
    CHECK(memcmp(a, b, sizeof a) != 0);
    semilep_decay(second, 1 + (UINT64_C(1) << 40), 2, MUON_MASSES, b);
    CHECK(memcmp(a, b, sizeof a) != 0);
    semilep_decay(second, 1, 2, MUON_MASSES, b);
    CHECK(memcmp(a, b, sizeof a) == 0);
    semilep_close(first);
    semilep_close(second);
}

static void a_model_file_and_settings_apply(const char *folder) {
    char path[4096];
    snprintf(path, sizeof path, "%s/model.toml", folder);
    FILE *file = fopen(path, "w");
    CHECK(file != NULL);
    if (!file) return;
    fputs("channel = 'D+pi-'\nlepton = 'tau'\nmass_min = 2.1\n", file);
    fclose(file);

    const char *settings[] = {"mass_max=2.2"};
    semilep_decayer *narrow = semilep_open(MUON_MODE, path, settings, 1), *whole = semilep_open(MUON_MODE, NULL, NULL, 0);
    for (uint64_t index = 0; index < 1000; ++index) {
        double p[16] = {0};
        CHECK(semilep_decay(narrow, 1, index, MUON_MASSES, p) == 0);
        CHECK(fabs(pair_mass(p, p + 4) - 2.15) < 0.0501);
    }
    /* The bins from 2.1 to 2.2 GeV of cells_default.csv, which is for a massless lepton. */
    CHECK(fabs(semilep_branching_fraction(narrow) / semilep_branching_fraction(whole) - 0.36562) < 0.002);
    semilep_close(narrow);
    semilep_close(whole);

    const int32_t neutral_pion[5] = {-521, 421, 111, 13, -14};
    CHECK(semilep_open(neutral_pion, path, NULL, 0) == NULL && error_has("model.toml") && error_has("D0pi0"));
    remove(path);
}

static void mistakes_give_an_error_and_its_cause(void) {
    const int32_t wrong_charge[5] = {-521, 411, -211, -13, 14}, wrong_parent[5] = {521, 411, -211, 13, -14};
    const int32_t nonsense[5] = {INT32_MIN, INT32_MIN, 0, 0, INT32_MAX};
    const char *unknown[] = {"mass_mx=2.4"}, *bare[] = {"2.4"}, *absent[] = {NULL}, *not_text[] = {"\xff=1"};
    CHECK(semilep_open(wrong_charge, NULL, NULL, 0) == NULL && error_has("no decay"));
    CHECK(semilep_open(wrong_parent, NULL, NULL, 0) == NULL && error_has("no decay"));
    CHECK(semilep_open(nonsense, NULL, NULL, 0) == NULL && error_has("no decay"));
    CHECK(semilep_open(NULL, NULL, NULL, 0) == NULL && error_has("`particles` is NULL"));
    CHECK(semilep_open(MUON_MODE, "absent.toml", NULL, 0) == NULL && error_has("absent.toml"));
    CHECK(semilep_open(MUON_MODE, NULL, unknown, 1) == NULL && error_has("did you mean `mass_max`"));
    CHECK(semilep_open(MUON_MODE, NULL, bare, 1) == NULL && error_has("key=value"));
    CHECK(semilep_open(MUON_MODE, NULL, absent, 1) == NULL && error_has("is NULL"));
    CHECK(semilep_open(MUON_MODE, NULL, not_text, 1) == NULL && error_has("UTF-8"));
    CHECK(semilep_open(MUON_MODE, NULL, NULL, 1) == NULL && error_has("`count`"));

    semilep_decayer *decayer = semilep_open(MUON_MODE, NULL, NULL, 0);
    const double in_mev[5] = {5279.33, 1869.65, 139.57, 105.66, 0}, no_number[5] = {5.27933, NAN, 0.13957, 0.10566, 0};
    double p[16] = {0};
    CHECK(semilep_decay(decayer, 1, 1, in_mev, p) == 1 && error_has("the B has a mass of 5279.33"));
    CHECK(semilep_decay(decayer, 1, 1, no_number, p) == 1 && error_has("the D has") && p[0] == 0);
    CHECK(semilep_decay(decayer, 1, 1, NULL, p) == 1 && error_has("`masses` is NULL"));
    CHECK(semilep_decay(decayer, 1, 1, MUON_MASSES, NULL) == 1 && error_has("`momenta` is NULL"));
    CHECK(semilep_decay(NULL, 1, 1, MUON_MASSES, p) == 1 && error_has("`decayer` is NULL"));
    CHECK(isnan(semilep_branching_fraction(NULL)));
    semilep_close(decayer);
    semilep_close(NULL);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: decays SCRATCH_FOLDER\n", stderr);
        return 2;
    }
    CHECK(strcmp(semilep_error(), "") == 0);
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int mode = 0; mode < 12; ++mode) a_mode_conserves_momentum_on_the_hosts_shells(mode / 3, mode % 3, sign);
        the_triple_product_has_the_reference_asymmetry(sign);
    }
    the_random_bits_alone_decide_a_decay();
    a_model_file_and_settings_apply(argv[1]);
    mistakes_give_an_error_and_its_cause();
    printf("The C interface: %d failed checks\n", failures);
    return failures > 0;
}
