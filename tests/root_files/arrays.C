// Arrays, optional fields and the habits of analysts' trees, for tests/interop/test_root_habits.py.
// Write arrays_640.root with ROOT 6.40: root -b -q -l arrays.C+
#include <ROOT/RNTupleModel.hxx>
#include <ROOT/RNTupleWriter.hxx>
#include <ROOT/RVec.hxx>
#include <TFile.h>
#include <TTree.h>
#include <array>
#include <optional>
#include <string>
#include <vector>

struct Track {
   float energy;
};
struct Fit {
   int size = 0;
   float fixed[3];
   double grid[2][3];
   float *counted = new float[3]; //[size]
   std::vector<double> masses;
};
#ifdef __ROOTCLING__
#pragma link C++ class Track+;
#pragma link C++ class std::vector<Track>+;
#pragma link C++ class Fit+;
#endif

const int kRows = 100;
const char *kVariables[] = {"q2", "m_dpi", "cos_theta", "cos_theta_l", "chi"};
double point[] = {3, 2.2, 0.5, -0.25, 1};

// A row's arrays have this length unless it is fixed, and these values in the order of memory.
int Length(int row) { return row % 4; }
int Value(int row, int at) { return 10 * row + at; }

template <class T>
void Set(T *values, int length, int row) {
   for (int at = 0; at < length; at++) values[at] = Value(row, at);
}
template <class Vector>
void Set(Vector &values, int row) {
   values.resize(Length(row));
   Set(values.data(), Length(row), row);
}

TTree *Points(const char *name) {
   auto *tree = new TTree(name, "");
   for (int which = 0; which < 5; which++) tree->Branch(kVariables[which], point + which);
   return tree;
}

void Tree() {
   auto *tree = Points("tree");
   int n;
   float counted[3], fixed[3], named[3], rows[3][3];
   double grid[2][3], lone;
   Long64_t longs[3];
   Double32_t packed[3];
   struct { int before, fixed[3], n, counted[3]; } list;
   std::vector<float> vector;
   std::vector<bool> flags;
   ROOT::RVec<int> rvec;
   std::vector<Track> tracks;
   Fit fit;
   const int basket = 300;
   tree->Branch("n", &n);
   tree->Branch("counted", counted, "counted[n]/F", basket);
   tree->Branch("longs", longs, "longs[n]/L", basket);
   tree->Branch("packed", packed, "packed[n]/d[0,1024,20]", basket);
   tree->Branch("fixed", fixed, "fixed[3]/F", basket);
   tree->Branch("named[3]", named, "named[3]/F", basket);
   tree->Branch("grid", grid, "grid[2][3]/D", basket);
   tree->Branch("rows", rows, "rows[n][3]/F", basket);
   tree->Branch("list", &list, "before/I:three[3]/I:count/I:some[count]/I", basket);
   tree->Branch("branch", &lone, "leaf/D");
   tree->Branch("vector", &vector, basket);
   tree->Branch("flags", &flags, basket);
   tree->Branch("rvec", &rvec, basket);
   tree->Branch("tracks", &tracks, basket);
   tree->Branch("fit", &fit, basket);
   for (int row = 0; row < kRows; row++) {
      n = list.n = fit.size = Length(row), lone = list.before = row;
      for (float *values : {counted, fixed, named, fit.fixed, fit.counted}) Set(values, 3, row);
      Set(longs, 3, row), Set(packed, 3, row), Set(list.fixed, 3, row), Set(list.counted, 3, row);
      Set(grid[0], 6, row), Set(fit.grid[0], 6, row), Set(rows[0], 9, row);
      Set(vector, row), Set(rvec, row), Set(fit.masses, row);
      flags.assign(n, row % 3 == 0), tracks.resize(n);
      for (int at = 0; at < n; at++) tracks[at].energy = Value(row, at);
      tree->Fill();
   }
   tree->Write();
   delete tree;
}

void RNTuple(TFile &file) {
   auto model = ROOT::RNTupleModel::Create();
   for (int which = 0; which < 5; which++) *model->MakeField<double>(kVariables[which]) = point[which];
   auto vector = model->MakeField<std::vector<float>>("vector");
   auto rvec = model->MakeField<ROOT::RVec<int>>("rvec");
   auto fixed = model->MakeField<std::array<float, 3>>("fixed");
   auto rows = model->MakeField<std::vector<std::array<float, 3>>>("rows");
   auto tracks = model->MakeField<std::vector<Track>>("tracks");
   auto maybe = model->MakeField<std::optional<int>>("maybe");
   ROOT::RNTupleWriteOptions options;
   options.SetInitialUnzippedPageSize(64), options.SetMaxUnzippedPageSize(160);
   auto writer = ROOT::RNTupleWriter::Append(std::move(model), "rntuple", file, options);
   for (int row = 0; row < kRows; row++) {
      Set(*vector, row), Set(*rvec, row), Set(fixed->data(), 3, row);
      rows->resize(Length(row)), tracks->resize(Length(row));
      for (int at = 0; at < Length(row); at++) {
         (*tracks)[at].energy = Value(row, at);
         for (int inner = 0; inner < 3; inner++) (*rows)[at][inner] = Value(row, 3 * at + inner);
      }
      *maybe = Length(row) ? std::optional(Value(row, 0)) : std::nullopt;
      writer->Fill();
      if (row % 30 == 29) writer->CommitCluster();
   }
}

// Trees of 100 rows with a weight `w` of 2, and with event numbers if they are `numbered`.
void Marked(const char *name, double weight, bool reshuffled, bool numbered) {
   auto *tree = Points(name);
   double w = 2;
   int event;
   tree->Branch("w", &w);
   if (numbered) tree->Branch("event", &event);
   for (event = 0; event < kRows; event++) tree->Fill();
   tree->SetWeight(weight);
   tree->SetBit(TTree::kEntriesReshuffled, reshuffled);
   tree->Write();
   delete tree;
}

void arrays() {
   TFile file("arrays_640.root", "RECREATE");
   Tree();
   RNTuple(file);
   Marked("plain", 1, false, false);
   Marked("weighted", 0.25, false, false);
   Marked("reshuffled", 1, true, false);
   Marked("numbered", 1, false, true);
   Marked("numbered_reshuffled", 1, true, true);
}
