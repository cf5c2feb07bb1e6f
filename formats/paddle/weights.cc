#include "graphfuse/formats/paddle/weights.h"

#include <cstring>

#include "graphfuse/formats/locate.h"
#include "graphfuse/formats/paddle/dtypes.h"
#include "graphfuse/formats/paddle/wire.h"

namespace graphfuse::paddle {
namespace {

namespace fs = std::filesystem;
using Layout = Weights::Layout;

// A record is: u32 version, u64 number of LoD levels, each level as a u64 length and its bytes, u32 version again,
// i32 length of a TensorType, that message, and the elements.
class RecordReader {
 public:
  explicit RecordReader(std::shared_ptr<Storage> file) : file_(std::move(file)) {}

  absl::Status Read(Weight& weight) {
    const size_t start = position_;
    file_->EvictBehind(start, evicted_);
    GF_ASSIGN_OR_RETURN(const auto version, Number<uint32_t>());
    GF_ASSIGN_OR_RETURN(const auto levels, Number<uint64_t>());
    if (version != 0 || levels > 64) return Invalid("no tensor record at byte {}", start);
    for (uint64_t level = 0; level < levels; ++level) {
      GF_ASSIGN_OR_RETURN(const auto length, Number<uint64_t>());
      GF_RETURN_IF_ERROR(Bytes(length).status());
    }
    GF_RETURN_IF_ERROR(Number<uint32_t>().status());
    GF_ASSIGN_OR_RETURN(const auto length, Number<uint32_t>());
    GF_ASSIGN_OR_RETURN(const std::string_view message, Bytes(length));
    wire::TensorType type;
    const bool parsed = type.ParseFromArray(message.data(), static_cast<int>(message.size()));
    const DTypeCode element = DTypeOfCode(type.dtype());
    if (!parsed || element.size == 0) return Invalid("the record at byte {} has no valid type", start);
    const Ints shape(type.dims().begin(), type.dims().end());
    GF_ASSIGN_OR_RETURN(const size_t count, ByteSize(DType::kU8, shape));
    GF_RETURN_IF_ERROR(CheckFit(Type::Static(element.dtype, shape), weight.declared));
    const size_t payload = position_;
    GF_RETURN_IF_ERROR(Bytes(count * element.size).status());
    weight.record = *Tensor::Within(file_, start, DType::kU8, {static_cast<int64_t>(position_ - start)});
    if (levels == 0 && element.dtype != DType::kUnknown)
      weight.data = *Tensor::Within(file_, payload, element.dtype, shape);
    return absl::OkStatus();
  }

  absl::Status Finish() const {
    if (position_ == file_->size()) return absl::OkStatus();
    return Invalid("{} bytes follow the last weight, so the file belongs to another model", file_->size() - position_);
  }

 private:
  // Records have no names, so their types are all that shows a file to be another model's.
  static absl::Status CheckFit(const Type& stored, const Type& declared) {
    const bool one_element = Product(*stored.shape).Is(1) && Product(*declared.shape).Is(1);
    if (stored.dtype == declared.dtype && (one_element || declared.shape->empty() || Compatible(stored, declared)))
      return absl::OkStatus();
    return Invalid("the file holds {} where the model declares {}, so it belongs to another model", stored.ToString(),
                   declared.ToString());
  }

  absl::StatusOr<std::string_view> Bytes(size_t count) {
    if (count > file_->size() - position_) return Invalid("the file is cut short, or belongs to another model");
    return file_->text().substr(std::exchange(position_, position_ + count), count);
  }

  template <typename T>
  absl::StatusOr<T> Number() {
    GF_ASSIGN_OR_RETURN(const std::string_view bytes, Bytes(sizeof(T)));
    T number;
    std::memcpy(&number, bytes.data(), sizeof(T));
    return number;
  }

  std::shared_ptr<Storage> file_;
  size_t position_ = 0, evicted_ = 0;
};

template <typename Iterator>
absl::Status ReadFile(const fs::path& path, Iterator first, Iterator last) {
  GF_ASSIGN_OR_RETURN(const auto file, Storage::Map(path));
  RecordReader reader(file);
  for (; first != last; ++first) {
    if (absl::Status status = reader.Read(first->second); !status.ok()) {
      return At(fmt::format("{}: weight {}", path.string(), Quote(first->first)), status);
    }
  }
  file->Evict(file->data(), file->size());
  return At(path.native(), reader.Finish());
}

void AppendRecord(const Weight& weight, Pieces& pieces) {
  if (weight.record.has_data()) {
    pieces.emplace_back(weight.record);
    return;
  }
  wire::TensorType type;
  WriteType(weight.data.type(), type);
  const std::string message = type.SerializeAsString();
  std::string header(20, '\0');
  const auto length = static_cast<uint32_t>(message.size());
  std::memcpy(&header[16], &length, sizeof length);
  pieces.emplace_back(header + message);
  pieces.emplace_back(weight.data);
}

// Whether the model file is named by a prefix that its weights share, rather than by a name that is always the same.
bool HasOwnEnding(const fs::path& model) { return model.has_extension() && model.filename() != "__model__.json"; }

fs::path CombinedFileOf(const fs::path& model) {
  fs::path prefixed = fs::path(model).replace_extension(".pdiparams");
  if (HasOwnEnding(model) || (model.has_extension() && fs::exists(prefixed))) return prefixed;
  const fs::path plain = model.parent_path() / "params", usual = model.parent_path() / "__params__";
  return fs::exists(plain) && !fs::exists(usual) ? plain : usual;
}

}  // namespace

absl::Status ReadWeights(Model& model, Weights& weights) {
  auto& all = weights.by_name;
  if (all.empty()) return absl::OkStatus();
  const bool sealed = std::ranges::any_of(all, [](const auto& entry) { return !entry.second.declared.has_rank(); });
  const fs::path combined = CombinedFileOf(model.path);
  if (fs::exists(fs::symlink_status(combined))) {
    weights.layout = sealed ? Layout::kSealed : Layout::kCombined;
    model.files.push_back(weights.combined_file = combined);
    return sealed ? absl::OkStatus() : ReadFile(combined, all.begin(), all.end());
  }
  std::vector<fs::path> separate;
  for (auto entry = all.begin(); entry != all.end() && !HasOwnEnding(model.path); ++entry) {
    GF_ASSIGN_OR_RETURN(const fs::path name, At(model.path.native(), RelativePathOf(entry->first)));
    separate.push_back(model.path.parent_path() / name);
  }
  if (std::ranges::none_of(separate, [](const fs::path& file) { return fs::exists(file); })) {
    weights.layout = Layout::kAbsent;
    model.missing_weights = combined;
    return absl::OkStatus();
  }
  weights.layout = sealed ? Layout::kSealed : Layout::kSeparate;
  auto entry = all.begin();
  for (const fs::path& file : separate) {
    model.files.push_back(file);
    const auto first = entry++;
    if (!sealed) GF_RETURN_IF_ERROR(ReadFile(file, first, entry));
  }
  return absl::OkStatus();
}

absl::Status WriteWeights(const Weights& original, const fs::path& original_model,
                          const std::map<std::string, Weight>& kept, const fs::path& name, OutputFiles& files) {
  const bool same_style = !HasOwnEnding(name) && !HasOwnEnding(original_model);
  const bool separate = same_style && original.combined_file.empty();
  const fs::path combined = HasOwnEnding(name)        ? CombinedFileOf(name)
                            : same_style && !separate ? original.combined_file.filename()
                                                      : "__params__";
  if (original.layout == Layout::kAbsent) return absl::OkStatus();
  if (separate || original.layout == Layout::kNone) files.Remove(combined);
  if (original.layout == Layout::kNone) return absl::OkStatus();
  if (original.layout == Layout::kSealed) {
    if (!original.combined_file.empty()) return files.Copy(original.combined_file, combined);
    if (!separate) return Invalid("{}: these weights cannot be combined into one file", name.string());
    for (const auto& [variable, weight] : original.by_name)
      GF_RETURN_IF_ERROR(files.Copy(original_model.parent_path() / variable, variable));
    return absl::OkStatus();
  }
  files.weights_changed = kept.size() != original.by_name.size();
  Pieces pieces;
  for (const auto& [variable, weight] : kept) {
    files.weights_changed |= !original.by_name.contains(variable);
    AppendRecord(weight, pieces);
    if (!separate) continue;
    GF_ASSIGN_OR_RETURN(const fs::path file, RelativePathOf(variable));
    GF_RETURN_IF_ERROR(files.Write(file, std::exchange(pieces, {})));
  }
  return separate ? absl::OkStatus() : files.Write(combined, pieces);
}

}  // namespace graphfuse::paddle
