// The classes that trees.C and rntuples.C store. ROOT compiles a dictionary for them.
#pragma once
#include <TLorentzVector.h>
#include <TString.h>
#include <string>
#include <vector>

struct Origin {
   int run;
};
struct Hit {
   float energy;
};
struct Candidate : TObject, Origin {
   double mass;
   Double32_t plain32;
   Double32_t ranged32; //[-pi,pi,14]
   Double32_t short32;  //[0,0,9]
   Float16_t plain16;
   Float16_t ranged16; //[-4,4]
   bool good;
   unsigned short layer;
   Long64_t id;
   float fixed[3];
   std::string mode;
   TString tag;
   TLorentzVector p4;
   std::vector<Hit> hits;
   ClassDefOverride(Candidate, 3)
};
struct Point {
   double q2, m_dpi, cos_theta, cos_theta_l, chi;
};

enum class Charge : short { kMinus = -1, kPlus = 1 };
struct Vertex {
   float z;
};
struct Decay : Origin {
   double mass;
   Vertex vertex;
   std::vector<float> hits;
};
#ifdef __ROOTCLING__
#pragma link C++ class Origin+;
#pragma link C++ class Hit+;
#pragma link C++ class std::vector<Hit>+;
#pragma link C++ class Candidate+;
#pragma link C++ class Point+;
#pragma link C++ enum Charge;
#pragma link C++ class Vertex+;
#pragma link C++ class Decay+;
#endif
