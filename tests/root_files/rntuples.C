// RNTuples as ROOT 6.40 writes them, for write.py. It needs trees.C.
#include <ROOT/RNTupleModel.hxx>
#include <ROOT/RNTupleReader.hxx>
#include <ROOT/RNTupleWriter.hxx>

struct Model {
   std::unique_ptr<ROOT::RNTupleModel> model = ROOT::RNTupleModel::Create();
   std::vector<std::function<void(int)>> setters;

   Model() {
      for (int which = 0; which < 5; which++) Add<double>(kVariables[which], [=](int row) { return Variable(which, row); });
   }
   template <class T, class F>
   ROOT::RField<T> &Add(const char *name, F value) {
      auto field = model->MakeField<T>(name);
      setters.push_back([=](int row) { *field = value(row); });
      return static_cast<ROOT::RField<T> &>(model->GetMutableField(name));
   }
   void Fill(ROOT::RNTupleWriter &writer, int from = 0, int to = kRows) {
      for (int row = from; row < to; row++) {
         for (auto &set : setters) set(row);
         writer.Fill();
         if (row % 30 == 29) writer.CommitCluster(row == 59);
      }
   }
};

ROOT::RNTupleWriteOptions Options(int compression) {
   ROOT::RNTupleWriteOptions options;
   options.SetCompression(compression);
   options.SetInitialUnzippedPageSize(64);
   options.SetMaxUnzippedPageSize(160);
   return options;
}

void AddTypes(Model &m) {
   m.Add<std::int8_t>("i8", [](int row) { return row - 128; });
   m.Add<std::uint8_t>("u8", [](int row) { return 255 - row; });
   m.Add<std::int16_t>("i16", [](int row) { return 600 * row - 32768; });
   m.Add<std::uint16_t>("u16", [](int row) { return 65535 - row; });
   m.Add<std::int32_t>("i32", [](int row) { return 40000000LL * row - 2147483648LL; });
   m.Add<std::uint32_t>("u32", [](int row) { return 4294967295U - row; });
   m.Add<std::int64_t>("i64", [](int row) { return row - (1LL << 62); });
   m.Add<std::uint64_t>("u64", [](int row) { return ~0ULL - row; });
   m.Add<bool>("flag", [](int row) { return row % 3 == 0; });
   m.Add<std::string>("text", Text);
   m.Add<double>("d32", Real).SetDouble32();
   m.Add<float>("half", Real).SetHalfPrecision();
   m.Add<float>("truncated", Real).SetTruncated(19);
   m.Add<double>("quantised", Real).SetQuantized(13, {-3.5, 4});
   m.Add<Charge>("sign", [](int row) { return row % 2 ? Charge::kPlus : Charge::kMinus; });
   m.Add<Decay>("decay", [](int row) { return Decay{{-row}, Real(row), {float(row)}, {1, 2}}; });
   m.Add<std::array<float, 2>>("matrix", [](int) { return std::array<float, 2>{}; });
   m.Add<std::variant<int, float>>("variant", [](int row) { return row; });
   m.Add<std::vector<float>>("vector", [](int row) { return std::vector<float>(row % 4); });
   auto size = std::make_unique<ROOT::RField<ROOT::RNTupleCardinality<std::uint32_t>>>("n");
   m.model->AddProjectedField(std::move(size), [](const std::string &) { return "vector"; });
   m.model->AddProjectedField(std::make_unique<ROOT::RField<double>>("b_mass"), [](const std::string &) { return "decay.mass"; });
}

void RNTuples(const char *path) {
   TFile file(path, "RECREATE", "", 0);
   // Columns are split into planes of bytes only if they are compressed.
   for (auto [name, compression] : {std::pair{"plain", 0}, {"split", 505}}) {
      Model m;
      AddTypes(m);
      m.Fill(*ROOT::RNTupleWriter::Append(std::move(m.model), name, file, Options(compression)));
   }
   for (auto [name, compression] : {std::pair{"zlib", 101}, {"lzma", 207}, {"lz4", 404}}) {
      Model m;
      auto options = Options(compression);
      options.SetEnablePageChecksums(false);
      m.Fill(*ROOT::RNTupleWriter::Append(std::move(m.model), name, *file.mkdir("codecs", "", true), options));
   }

   // Fields that are added in the middle of a cluster, and one that changes its type of column.
   Model m;
   auto &changing = m.Add<float>("changing", Real);
   changing.SetColumnRepresentatives({{ROOT::ENTupleColumnType::kReal32}, {ROOT::ENTupleColumnType::kReal16}});
   auto writer = ROOT::RNTupleWriter::Append(std::move(m.model), "extended", file, Options(505));
   m.Fill(*writer, 0, 30);
   ROOT::Internal::RFieldRepresentationModifier::SetPrimaryColumnRepresentation(changing, 1);
   m.Fill(*writer, 30, 45);
   auto updater = writer->CreateModelUpdater();
   updater->BeginUpdate();
   auto number = updater->MakeField<float>("late_number");
   auto text = updater->MakeField<std::string>("late_text");
   updater->CommitUpdate();
   m.setters.push_back([=](int row) { *number = row, *text = Text(row); });
   m.Fill(*writer, 45);
}

// Pages and envelopes above the limit of a key, which is 1 GiB in earnest, are stored in pieces.
void RNTupleInPieces(const char *path) {
   Model m;
   auto options = Options(0);
   options.SetMaxUnzippedPageSize(1000);
   ROOT::Internal::RNTupleWriteOptionsManip::SetMaxKeySize(options, 200);
   m.Fill(*ROOT::RNTupleWriter::Recreate(std::move(m.model), "events", path, options));
}

void LargeRNTuple(TFile &file) {
   Model m;
   m.Fill(*ROOT::RNTupleWriter::Append(std::move(m.model), "rntuple", file));
}

template <class Stored, class Value>
std::vector<Value> ReadField(const char *path, const char *table, const char *name) {
   auto reader = ROOT::RNTupleReader::Open(table, path);
   auto view = reader->GetView<Stored>(name);
   std::vector<Value> values;
   for (auto row : reader->GetEntryRange()) values.push_back(view(row));
   return values;
}
