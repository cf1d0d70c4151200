// Decays Upsilon(4S) with EvtGen, PHOTOS, Pythia and SEMILEP, and writes the events as HepMC.
// SPDX-License-Identifier: MIT OR Apache-2.0

#include "EvtSemilep.hh"

#include <EvtGen/EvtGen.hh>
#include <EvtGenBase/EvtHepMCEvent.hh>
#include <EvtGenBase/EvtMTRandomEngine.hh>
#include <EvtGenBase/EvtPDL.hh>
#include <EvtGenBase/EvtParticle.hh>
#include <EvtGenBase/EvtParticleFactory.hh>
#include <EvtGenExternal/EvtExternalGenList.hh>
#include <HepMC3/WriterAscii.h>
#include <HepMC3/WriterAsciiHepMC2.h>

#include <cmath>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <iostream>

namespace {

// About that of the Upsilon(4S) at Belle II, in GeV along z.
constexpr double MOMENTUM = 3.0;

// Negative if the text is no count.
long count(const char* text) {
    char* end = nullptr;
    const double value = std::strtod(text, &end);
    const bool valid = end != text && *end == '\0' && value == std::floor(value) && value < 2147483648.0;
    return valid ? static_cast<long>(std::fmax(value, -1)) : -1;
}

std::unique_ptr<HepMC3::Writer> writerFor(const std::filesystem::path& path) {
    if (path.extension() == ".hepmc2") return std::make_unique<HepMC3::WriterAsciiHepMC2>(path.string());
    return std::make_unique<HepMC3::WriterAscii>(path.string());
}

}  // namespace

int main(int argc, char** argv) {
    if (argc < 4 || argc > 5 || count(argv[2]) < 0 || count(argv[3]) < 0) {
        std::cerr << "usage: simulate DECAY_FILE EVENTS SEED [OUTPUT.hepmc3 | OUTPUT.hepmc2]\n";
        return 2;
    }
    if (!std::filesystem::is_regular_file(argv[1])) {
        std::cerr << argv[1] << " is not a file\n";
        return 2;
    }
    const std::string share = EVTGEN_PREFIX "/share/";
    EvtMTRandomEngine random(count(argv[3]));
    // DECAY.DEC has the mode numbers of Pythia 8, which need no conversion.
    EvtExternalGenList external(false, share + "Pythia8/xmldoc");
    std::list<EvtDecayBase*> models = external.getListOfModels();
    models.push_back(new EvtSemilep);
    EvtGen generator(share + "EvtGen/DECAY.DEC", share + "EvtGen/evt.pdl", &random, external.getPhotosModel(), &models);
    generator.readUDecay(argv[1]);

    const auto writer = argc == 5 ? writerFor(argv[4]) : nullptr;
    const EvtId upsilon = EvtPDL::getId("Upsilon(4S)");
    const EvtVector4R motion(std::hypot(EvtPDL::getMeanMass(upsilon), MOMENTUM), 0, 0, MOMENTUM);
    std::clock_t ticks = 0;
    for (long number = 0; number < count(argv[2]) && !(writer && writer->failed()); ++number) {
        EvtParticle* root = EvtParticleFactory::particleFactory(upsilon, motion);
        root->setVectorSpinDensity();
        const std::clock_t start = std::clock();
        generator.generateDecay(root);
        ticks += std::clock() - start;
        if (writer) {
            EvtHepMCEvent record;
            record.constructEvent(root);
            record.getEvent()->set_event_number(number);
            writer->write_event(*record.getEvent());
        }
        root->deleteTree();
    }
    if (writer && writer->failed()) {
        std::cerr << "cannot write " << argv[4] << '\n';
        return 1;
    }
    std::cout << "CPU seconds in EvtGen's decays: " << double(ticks) / CLOCKS_PER_SEC << std::endl;
}
