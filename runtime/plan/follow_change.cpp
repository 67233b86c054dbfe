// A stage is lowered once more at the program's end. What it adds there is compared with what it added at first, and
// then takes the place of that.
#include <algorithm>
#include <cstring>

#include "runtime/plan/lowering.hpp"

namespace pipeline_runtime {
namespace {

bool has_same_contents(const TensorEntry& a, const TensorEntry& b) {
  return !a.contents || (b.contents && std::memcmp(a.contents->data(), b.contents->data(), a.contents->bytes()) == 0);
}

/// Whether the two differ only in what kernels are handed.
bool is_same_code(const TensorEntry& a, const TensorEntry& b) {
  return a.spec.type == b.spec.type && a.spec.shape == b.spec.shape && a.spec.format == b.spec.format &&
         (a.is_live || has_same_contents(a, b));
}

bool is_same_code(const Kernel& a, const Kernel& b) {
  return a.body.index() == b.body.index() &&
         (a.primitive() == nullptr || a.primitive()->constants == b.primitive()->constants);
}

bool is_same_place(const Geometry& a, const Geometry& b) {
  return a.transform == b.transform && a.camera.has_value() == b.camera.has_value() &&
         (!a.camera || a.camera->matrix == b.camera->matrix);
}

bool is_same_place(const Spec& a, const Spec& b) {
  const auto same = [](const Geometry& x, const Geometry& y) { return is_same_place(x, y); };
  return std::ranges::equal(a.geometry, b.geometry, same) && a.map.has_value() == b.map.has_value() &&
         (!a.map || (a.map->origin == b.map->origin && a.map->resolution == b.map->resolution)) &&
         (a.seen == b.seen || (a.seen && b.seen && is_same_place(*a.seen, *b.seen)));
}

bool is_same_place(const Tensor& a, const Tensor& b) {
  const auto pixels = [](const Tensor& tensor) {
    return tensor.list && tensor.list->pixels ? &*tensor.list->pixels : nullptr;
  };
  return is_same_place(static_cast<const Spec&>(a), b) &&
         (pixels(a) == pixels(b) ||
          (pixels(a) != nullptr && pixels(b) != nullptr && is_same_place(*pixels(a), *pixels(b))));
}

template <class Item>
void truncate(std::vector<Item>& items, std::size_t length) {
  items.erase(items.begin() + static_cast<std::ptrdiff_t>(length), items.end());
}

}  // namespace

/// Undoes itself unless it is committed.
class Lowering::Revision {
 public:
  explicit Revision(Lowering& lowering) : lowering_(lowering), program_(lowering.program), before_(lowering.extent()) {}
  Revision(const Revision&) = delete;
  Revision& operator=(const Revision&) = delete;

  ~Revision() {
    for (auto& [node, results] : former_results_) lowering_.results_[node] = std::move(results);
    truncate(program_.tensors, before_.tensors);
    truncate(program_.kernels, before_.kernels);
    truncate(program_.parameters, before_.parameters);
    truncate(program_.checks, before_.checks);
    lowering_.warnings.clear();
  }

  [[nodiscard]] bool has_moved(std::size_t node) const { return former_results_.contains(node); }
  [[nodiscard]] bool has_moved_any() const { return !former_results_.empty(); }

  bool lower_again(std::size_t stage) {
    const Extent start = lowering_.extent();
    const std::vector<Tensor> results =
        lowering_.lower_stage(stage, lowering_.inputs_of(lowering_.graph_.stages[stage]));
    const Span& first = lowering_.spans_[stage];
    const Extent end = lowering_.extent();
    const auto is_same = [&](const auto& items, std::size_t Extent::*list) {
      return std::equal(items.data() + first.start.*list, items.data() + first.end.*list, items.data() + start.*list,
                        items.data() + end.*list, [](const auto& a, const auto& b) { return is_same_code(a, b); });
    };
    if (end.parameters - start.parameters != first.end.parameters - first.start.parameters ||
        !is_same(program_.tensors, &Extent::tensors) || !is_same(program_.kernels, &Extent::kernels)) {
      return false;
    }
    replacements_.emplace_back(first, start);
    pass_on(lowering_.graph_.inputs.size() + stage, results);
    return true;
  }

  Difference commit() {
    Difference difference{.has_moved_pixels = has_moved_any()};
    for (const auto& [first, again] : replacements_) {
      std::copy_n(program_.parameters.data() + again.parameters, first.end.parameters - first.start.parameters,
                  program_.parameters.data() + first.start.parameters);
      for (std::size_t id = first.start.tensors; id < first.end.tensors; ++id) {
        TensorEntry& old = program_.tensors[id];
        TensorEntry& now = program_.tensors[again.tensors + id - first.start.tensors];
        if (old.is_live && !has_same_contents(old, now))
          difference.tables[static_cast<TensorId>(id)] = now.contents.value();
        old.spec = std::move(now.spec);
        old.contents = std::move(now.contents);
        old.list = std::move(now.list);
      }
      for (std::size_t kernel = first.start.kernels; kernel < first.end.kernels; ++kernel) {
        if (const ExternalCall* call = program_.kernels[again.kernels + kernel - first.start.kernels].call())
          difference.call_inputs[program_.kernels[kernel].call()->writes[0]] = call->setup.inputs;
      }
    }
    former_results_.clear();
    return difference;
  }

 private:
  void pass_on(std::size_t node, const std::vector<Tensor>& results) {
    std::vector<Tensor>& known = lowering_.results_[node];
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (is_same_place(known[i], results[i])) continue;
      former_results_.try_emplace(node, known);
      static_cast<Spec&>(known[i]) = results[i];
      known[i].list = results[i].list;
    }
  }

  Lowering& lowering_;
  Program& program_;
  Extent before_;
  std::vector<std::pair<Span, Extent>> replacements_;  ///< What a stage added at first, and where it has started again.
  std::map<std::size_t, std::vector<Tensor>> former_results_;
};

std::optional<Lowering::Difference> Lowering::follow_change(std::size_t stage) {
  Revision revision(*this);
  const auto lower_again = [&](std::size_t index) {
    return about(subject(index), [&] { return revision.lower_again(index); });
  };
  if (!lower_again(stage)) return std::nullopt;
  for (auto next = graph_.order.begin(); revision.has_moved_any() && next != graph_.order.end(); ++next) {
    const auto has_moved = [&](const Graph::Link& input) { return revision.has_moved(input.node); };
    if (std::ranges::any_of(graph_.stages[*next].inputs, has_moved) && !lower_again(*next)) return std::nullopt;
  }
  return revision.commit();
}

}  // namespace pipeline_runtime
