// The EvtGen model SEMILEP. docs/evtgen.md describes its use.
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef EVTSEMILEP_HH
#define EVTSEMILEP_HH

#include <EvtGenBase/EvtDecayIncoherent.hh>
#include <semilep.h>

#include <memory>
#include <string>

// B -> D pi l nu, with the daughters in any order:
//
//     1.0  D+ pi- mu- anti-nu_mu  PHOTOS SEMILEP [model.toml] [key=value ...];
class EvtSemilep : public EvtDecayIncoherent {
  public:
    std::string getName() override;
    EvtDecayBase* clone() override;
    void init() override;
    void initProbMax() override;
    void decay(EvtParticle* parent) override;

  private:
    [[noreturn]] void fail(const std::string& cause) const;

    std::unique_ptr<semilep_decayer, void (*)(semilep_decayer*)> decayer_{nullptr, semilep_close};
};

#endif
