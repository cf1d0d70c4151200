// Trees as ROOT writes them, for write.py. A column of one name holds the same values everywhere.
#include "classes.h"
#include <ROOT/TIOFeatures.hxx>
#include <TClonesArray.h>
#include <TFile.h>
#include <TFree.h>
#include <TH1D.h>
#include <TNtuple.h>
#include <TNtupleD.h>
#include <TParameter.h>
#include <TTree.h>
#include <functional>
#include <string>
#include <vector>

const int kRows = 100;
const char *kVariables[] = {"q2", "m_dpi", "cos_theta", "cos_theta_l", "chi"};

// A physical point, exact in single precision.
double Variable(int which, int row) {
   const double start[] = {1, 2.125, -0.75, -0.875, 0.125}, step[] = {1. / 32, 1. / 1024, 1. / 64, 1. / 64, 1. / 16};
   return start[which] + step[which] * (row * (2 * which + 3) % 97 / 2 * 2);
}
double Real(int row) { return (row * 37 % 101 - 50) * 0.0613; }
std::string Text(int row) { return row == 7 ? std::string(300, 'x') : row % 5 ? "Kπ" + std::to_string(row) : ""; }

void SetCandidate(Candidate &to, int row) {
   to.mass = to.plain32 = to.ranged32 = to.short32 = to.plain16 = to.ranged16 = Real(row);
   to.run = -row, to.good = row % 3, to.layer = 65000 + row, to.id = (1LL << 60) + row;
   to.mode = Text(row), to.tag = Text(row), to.p4.SetXYZT(row, 1, 2, Real(row)), to.hits.assign(row % 3, Hit{1});
}

// A tree, with what sets its branches for each row.
struct Filler {
   TTree *tree;
   int basket;
   std::vector<std::function<void(int)>> setters;

   Filler(const char *name, int basketBytes = 32000) : tree(new TTree(name, "")), basket(basketBytes) {}
   template <class T, class F>
   void Leaves(const char *name, const char *leaves, F set) {
      T *value = new T();
      tree->Branch(name, (void *)value, leaves, basket);
      setters.push_back([=](int row) { set(*value, row); });
   }
   template <class T, class F>
   void Leaf(std::string name, std::string type, F value) {
      Leaves<T>(name.c_str(), (name + "/" + type).c_str(), [=](T &to, int row) { to = value(row); });
   }
   template <class T, class F>
   void Object(const char *name, int split, F set, T *value = new T()) {
      tree->Branch(name, value, basket, split);
      setters.push_back([=](int row) { set(*value, row); });
   }
   Filler &Variables() {
      for (int which = 0; which < 5; which++) {
         auto value = [=](int row) { return Variable(which, row); };
         which == 1 ? Leaf<double>(kVariables[which], "D", value) : Leaf<float>(kVariables[which], "F", value);
      }
      return *this;
   }
   Filler &Lists() {
      struct __attribute__((packed)) Fixed { double d; int pair[2]; float f; unsigned char b; };
      Leaves<Fixed>("list", "d/D:pair[2]/I:f/F:b/b", [](Fixed &to, int row) { to = {Real(row), {1, 2}, float(row), UChar_t(row + 150)}; });
      struct Varying { int n; float x[3]; int last; };
      Leaves<Varying>("varying", "n/I:x[n]/F:last/I", [leaves = tree](Varying &to, int row) {
         to = {row % 3 + 1, {1, 2, 3}, -row};
         leaves->GetLeaf("varying", "last")->SetAddress(&to.last);
      });
      Leaves<std::array<char, 400>>("text", "text/C", [](auto &to, int row) { strcpy(to.data(), Text(row).c_str()); });
      return *this;
   }
   TTree *Fill(int from = 0, int to = kRows) {
      for (int row = from; row < to; row++) {
         for (auto &set : setters) set(row);
         tree->Fill();
      }
      return tree;
   }
};

void Types(const char *path) {
   TFile file(path, "RECREATE", "", 0);
   Filler side("side");
   side.Leaf<int>("other", "I", [](int row) { return row; });
   side.Fill();
   Filler t("events", 400);
   t.Variables().Lists();
   struct Tagged { int before, after; char text[400]; };
   t.Leaves<Tagged>("tagged", "before/I:text/C:after/I", [&](Tagged &to, int row) {
      to.before = to.after = -row, strcpy(to.text, Text(row).c_str());
      t.tree->GetLeaf("tagged", "text")->SetAddress(to.text);
      t.tree->GetLeaf("tagged", "after")->SetAddress(&to.after);
   });
   t.Leaf<Char_t>("i8", "B", [](int row) { return row - 128; });
   t.Leaf<UChar_t>("u8", "b", [](int row) { return 255 - row; });
   t.Leaf<Short_t>("i16", "S", [](int row) { return 600 * row - 32768; });
   t.Leaf<UShort_t>("u16", "s", [](int row) { return 65535 - row; });
   t.Leaf<Int_t>("i32", "I", [](int row) { return 40000000LL * row - 2147483648LL; });
   t.Leaf<UInt_t>("u32", "i", [](int row) { return 4294967295U - row; });
   t.Leaf<Long64_t>("i64", "L", [](int row) { return row - (1LL << 62); });
   t.Leaf<ULong64_t>("u64", "l", [](int row) { return ~0ULL - row; });
   t.Leaf<Long_t>("long_", "G", [](int row) { return row - (1L << 40); });
   t.Leaf<ULong_t>("ulong_", "g", [](int row) { return row + (1UL << 63); });
   t.Leaf<bool>("flag", "O", [](int row) { return row % 3 == 0; });
   t.Leaf<Double32_t>("d32", "d", Real);
   t.Leaf<Double32_t>("d32_range", "d[-3.5,4]", Real);
   t.Leaf<Double32_t>("d32_turn", "d[-pi,twopi,12]", Real);
   t.Leaf<Double32_t>("d32_bits", "d[0,0,10]", Real);
   t.Leaf<Double32_t>("d32_wide", "d[0,0,20]", Real);
   t.Leaf<Float16_t>("f16", "f", Real);
   t.Leaf<Float16_t>("f16_range", "f[-2,2,8]", Real);
   t.Leaf<Float16_t>("f16_bits", "f[0,0,14]", Real);
   t.Leaf<int>("n", "I", [](int row) { return row % 4; });
   t.Leaves<std::array<float, 4>>("jagged", "jagged[n]/F", [](auto &, int) {});
   t.Leaves<std::array<double, 4>>("matrix", "matrix[2][2]/D", [](auto &, int) {});
   t.Object<std::vector<float>>("vector", 99, [](auto &to, int row) { to.assign(row % 3, 1); });
   t.Fill();
   int late = 0;
   t.tree->Branch("late", &late)->Fill();
   t.tree->GetUserInfo()->Add(new TParameter<double>("luminosity", 1));
   TH1::AddDirectory(false);
   t.tree->GetUserInfo()->Add(new TH1D("cutflow", "", 3, 0, 3));
   t.tree->SetAlias("mass", "m_dpi");
   t.tree->BuildIndex("i16");
   t.tree->AddFriend("side");
   file.Write();
}

void Objects(const char *path) {
   TFile file(path, "RECREATE");
   Filler t("events", 1000);
   t.Variables();
   t.Object<Candidate>("b", 99, SetCandidate);
   t.Object<Candidate>("dotted.", 99, SetCandidate);
   t.Object<Candidate>("unsplit", 0, SetCandidate);
   t.Object<std::string>("string", 99, [](auto &to, int row) { to = Text(row); });
   t.Object<TString>("tstring", 99, [](auto &to, int row) { to = Text(row); });
   t.Object<std::vector<Hit>>("tracks", 99, [](auto &to, int) { to.resize(1); });
   t.Object<TClonesArray>("clones", 99, [](auto &to, int) { to.ConstructedAt(0); }, new TClonesArray("TNamed"));
   t.tree->BranchRef();
   t.Fill();

   auto point = [](Point &to, int row) { to = {Variable(0, row), Variable(1, row), Variable(2, row), Variable(3, row), Variable(4, row)}; };
   Filler split("split"), list("list");
   split.Object<Point>("point", 99, point);
   list.Leaves<Point>("point", "q2/D:m_dpi:cos_theta:cos_theta_l:chi", point);
   split.Fill(), list.Fill();
   file.Write();
}

// One tree for each codec and way of saving.
void Saving(const char *path) {
   TFile file(path, "RECREATE");
   std::pair<const char *, int> codecs[] = {{"zlib", 101}, {"lzma", 209}, {"old", 301}, {"lz4", 404}, {"zstd", 505}};
   for (auto [name, setting] : codecs) {
      file.mkdir(Form("codecs/%s", name), "", true);
      file.cd(Form("codecs/%s", name));
      file.SetCompressionSettings(setting);
      Filler("events").Variables().Lists().Fill()->Write();
   }
   file.SetCompressionSettings(101);
   file.cd();
   Filler("autosave", 400).Variables().Lists().Fill()->AutoSave();
   file.WriteTObject(Filler("writetobject").Variables().Lists().Fill());

   Filler memory("memory", 400);
   memory.tree->SetDirectory(nullptr);
   file.WriteTObject(memory.Variables().Lists().Fill());

   Filler cycles("cycles");
   cycles.Variables();
   for (int row = 0; row < kRows; row += 50) cycles.Fill(row, row + 50)->Write();

   Filler features("features", 400);
   ROOT::TIOFeatures offsets;
   offsets.Set(ROOT::Experimental::EIOFeatures::kGenerateOffsetMap);
   features.tree->SetIOFeatures(offsets);
   features.Variables().Lists().Fill()->AutoSave();

   TNtuple singles("tntuple", "", "q2:m_dpi:cos_theta:cos_theta_l:chi");
   TNtupleD doubles("tntupled", "", "q2:m_dpi:cos_theta:cos_theta_l:chi");
   for (int row = 0; row < kRows; row++) {
      singles.Fill(Variable(0, row), Variable(1, row), Variable(2, row), Variable(3, row), Variable(4, row));
      doubles.Fill(Variable(0, row), Variable(1, row), Variable(2, row), Variable(3, row), Variable(4, row));
   }
   singles.Write(), doubles.Write();
}

// Leaves a hole, so that what is written next lies at `offset`.
void JumpTo(TFile &file, Long64_t offset) {
   auto *free = static_cast<TFree *>(file.GetListOfFree()->Last());
   free->SetFirst(offset), free->SetLast(offset + 1000000000), file.SetEND(offset);
}

void LargeTree(TFile &file, Long64_t offset) {
   Filler t("events");
   t.Variables().Fill(0, 50)->FlushBaskets();
   JumpTo(file, offset);
   t.tree->SetDirectory(file.mkdir("far"));
   file.cd("far");
   t.Fill(50)->Write();
}
