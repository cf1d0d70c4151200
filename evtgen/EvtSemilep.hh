// The EvtGen model SEMILEP. docs/generate.md describes its use.
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef EVTSEMILEP_HH
#define EVTSEMILEP_HH

#include <EvtGenBase/EvtDecayIncoherent.hh>
#include <semilep.h>

#include <memory>
#include <string>
#include <utility>

// B -> D pi l nu, with the daughters in any order:
//
//     1.0  D+ pi- mu- anti-nu_mu  PHOTOS SEMILEP [model.toml] [key=value ...];
class EvtSemilep : public EvtDecayIncoherent {
  public:
    // EvtGen 2.2 declares these two without const, and later versions with it. Whichever pair it
    // declares is overridden, so neither can be marked.
    std::string getName() const;
    EvtDecayBase* clone() const;
    std::string getName() { return std::as_const(*this).getName(); }
    EvtDecayBase* clone() { return std::as_const(*this).clone(); }

    void init() override;
    void initProbMax() override;
    void decay(EvtParticle* parent) override;

  private:
    [[noreturn]] void fail(const std::string& cause) const;

    std::unique_ptr<semilep_decayer, void (*)(semilep_decayer*)> decayer_{nullptr, semilep_close};
};

#endif
