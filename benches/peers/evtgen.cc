// Decays B- at rest with EvtGen: evtgen DECAY_FILE PARTICLE_TABLE EVENTS
// The last line printed holds the CPU seconds of the loop, and the events with M(D pi) < 2.3 GeV.

#include <EvtGen/EvtGen.hh>
#include <EvtGenBase/EvtMTRandomEngine.hh>
#include <EvtGenBase/EvtPDL.hh>
#include <EvtGenBase/EvtParticle.hh>
#include <EvtGenBase/EvtParticleFactory.hh>

#include <cstdlib>
#include <ctime>
#include <iostream>

int main(int argc, char** argv) {
    if (argc != 4) {
        std::cerr << "usage: evtgen DECAY_FILE PARTICLE_TABLE EVENTS\n";
        return 2;
    }
    EvtMTRandomEngine random;
    EvtGen generator(argv[1], argv[2], &random);
    const EvtId b_minus = EvtPDL::getId("B-");
    const EvtVector4R at_rest(EvtPDL::getMass(b_minus), 0, 0, 0);
    const auto decay_mass = [&] {
        EvtParticle* b = EvtParticleFactory::particleFactory(b_minus, at_rest);
        generator.generateDecay(b);
        const double mass = (b->getDaug(0)->getP4() + b->getDaug(1)->getP4()).mass();
        b->deleteTree();
        return mass;
    };
    // The first decays also find the model's largest probability.
    for (int event = 0; event < 1000; ++event) decay_mass();

    long in_range = 0;
    const std::clock_t start = std::clock();
    for (long event = std::atol(argv[3]); event > 0; --event) in_range += decay_mass() < 2.3;
    std::cout << double(std::clock() - start) / CLOCKS_PER_SEC << ' ' << in_range << '\n';
}
