// SPDX-License-Identifier: MIT OR Apache-2.0

#include "EvtSemilep.hh"

#include <EvtGenBase/EvtPDL.hh>
#include <EvtGenBase/EvtParticle.hh>
#include <EvtGenBase/EvtRandom.hh>
#include <EvtGenBase/EvtReport.hh>

#include <cstdlib>
#include <vector>

// basf2 makes the generator itself, with the models that have registered.
#if __has_include(<generators/evtgen/EvtGenModelRegister.h>)
#include <generators/evtgen/EvtGenModelRegister.h>
B2_EVTGEN_REGISTER_MODEL(EvtSemilep)
#endif

namespace {

constexpr int PRODUCTS = 4;
constexpr int TAU = 15;

// 48 bits from two numbers, since some engines give only 24 in each.
uint64_t randomBits() {
    const auto draw = [] { return static_cast<uint64_t>(EvtRandom::Flat() * (1 << 24)); };
    const uint64_t high = draw();
    return high << 24 | draw();
}

}  // namespace

std::string EvtSemilep::getName() const { return "SEMILEP"; }

EvtDecayBase* EvtSemilep::clone() const { return new EvtSemilep; }

void EvtSemilep::init() {
    checkNDaug(PRODUCTS);
    int32_t particles[1 + PRODUCTS] = {EvtPDL::getStdHep(getParentId())};
    for (int i = 0; i < PRODUCTS; ++i) {
        particles[1 + i] = EvtPDL::getStdHep(getDaug(i));
        if (std::abs(particles[1 + i]) == TAU) {
            EvtGenReport(EVTGEN_WARNING, "EvtGen") << "SEMILEP leaves the tau unpolarised." << std::endl;
        }
    }

    std::vector<std::string> arguments;
    for (int i = 0; i < getNArg(); ++i) arguments.push_back(getArgStr(i));
    const char* modelFile = nullptr;
    std::vector<const char*> settings;
    for (const std::string& argument : arguments) {
        if (argument.find('=') != std::string::npos) {
            settings.push_back(argument.c_str());
        } else if (&argument == &arguments.front()) {
            modelFile = argument.c_str();
        } else {
            fail("`" + argument + "` is not of the form key=value, and only the first argument can be a model file");
        }
    }
    decayer_.reset(semilep_open(particles, modelFile, settings.data(), settings.size()));
    if (!decayer_) fail(semilep_error());
}

// Every decay is already drawn from the rate, so EvtGen has nothing to reject.
void EvtSemilep::initProbMax() { noProbMax(); }

void EvtSemilep::decay(EvtParticle* parent) {
    // EvtGen has usually made the daughters already, when it chose the mode.
    if (parent->getNDaug() != PRODUCTS) parent->initializePhaseSpace(getNDaug(), getDaugs());
    double masses[1 + PRODUCTS] = {parent->mass()};
    for (int i = 0; i < PRODUCTS; ++i) masses[1 + i] = EvtPDL::getMeanMass(getDaug(i));

    const uint64_t seed = randomBits();
    const uint64_t index = randomBits();
    double momenta[4 * PRODUCTS];
    if (semilep_decay(decayer_.get(), seed, index, masses, momenta) != 0) fail(semilep_error());
    for (int i = 0; i < PRODUCTS; ++i) {
        const double* p = momenta + 4 * i;
        parent->getDaug(i)->init(getDaug(i), EvtVector4R(p[0], p[1], p[2], p[3]));
    }
}

// EvtGen's own models end the job in the same way.
void EvtSemilep::fail(const std::string& cause) const {
    std::ostream& report = EvtGenReport(EVTGEN_ERROR, "EvtGen");
    report << "SEMILEP, in " << EvtPDL::name(getParentId()) << " ->";
    for (int i = 0; i < getNDaug(); ++i) report << ' ' << EvtPDL::name(getDaug(i));
    report << ": " << cause << std::endl;
    std::abort();
}
