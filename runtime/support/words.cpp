#include "runtime/support/words.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/support/utf8.hpp"

namespace pipeline_runtime {
namespace {

constexpr std::size_t kLongestQuote = 80;
constexpr std::size_t kLongestList = 60;

/// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> distance(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  std::iota(distance[0].begin(), distance[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    distance[i][0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      distance[i][j] = std::min(
          {distance[i - 1][j] + 1, distance[i][j - 1] + 1, distance[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        distance[i][j] = std::min(distance[i][j], distance[i - 2][j - 2] + 1);
      }
    }
  }
  return distance.back().back();
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

bool is_identifier(std::string_view text) {
  const auto is_allowed = [](char c) { return c == '_' || is_digit(c) || (c >= 'a' && c <= 'z'); };
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(lowercase(text), is_allowed);
}

std::string without_passwords(std::string_view text) {
  constexpr std::size_t kNone = std::string::npos;
  std::string shown(text);
  for (std::size_t at = 0; (at = shown.find("://", at)) != kNone;) {
    const std::size_t opening = shown.find_last_of(" \t\n\"", at);
    const bool is_quoted = opening != kNone && shown[opening] == '"';
    at += 3;
    // People leave @ and / in a password unescaped, so it reaches to the address's last @.
    const std::size_t end = shown.find_first_of(is_quoted ? "\"" : " \t\n", at);
    const std::string_view address = std::string_view(shown).substr(at, end - at);
    const std::size_t colon = address.find(':');
    const std::size_t host = address.rfind('@');
    if (host != kNone && colon < host) shown.replace(at + colon + 1, host - colon - 1, "***");
    if (host == kNone) at += address.size();
  }
  for (const std::string_view key :
       {"-pw", "?pw", "&pw", "?pass", "&pass", "password", "passwd", "pwd", "passphrase", "secret", "token"}) {
    const std::string lower = lowercase(shown);
    std::string kept;
    std::size_t done = 0;
    for (std::size_t at = 0; (at = lower.find(key, at)) != kNone;) {
      at = std::min(lower.find_first_not_of(' ', at + key.size()), lower.size());
      if (lower[at] != '=') continue;
      at = std::min(lower.find_first_not_of(' ', at + 1), lower.size());
      kept.append(shown, done, at - done).append("***");
      const bool is_quoted = lower[at] == '"' || lower[at] == '\'';
      const std::size_t end = is_quoted ? lower.find(lower[at], at + 1) : lower.find_first_of(" \t\n", at);
      done = at = end == kNone ? lower.size() : end + (is_quoted ? 1 : 0);
    }
    shown = kept.append(shown, done);
  }
  return shown;
}

std::string quote(std::string_view secret) {
  const std::string harmless = without_passwords(secret);  // First, since a shortened address cannot be told.
  std::string_view text = harmless;
  std::string shown;
  while (!text.empty() && shown.size() < kLongestQuote) {
    const std::size_t length = character_length(text);
    const bool is_printable = length > 1 || (length == 1 && text[0] >= ' ' && text[0] <= '~');
    shown += is_printable ? text.substr(0, length) : "?";
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return "'" + shown + (text.empty() ? "'" : "...'");
}

std::string list_words(const Words& words) {
  std::string list;
  for (std::size_t i = 0; i < std::min(words.size(), kLongestList); ++i) {
    list.append(i == 0 ? "" : i + 1 == words.size() ? " or " : ", ").append(words[i]);
  }
  return words.size() > kLongestList ? list + ", ..." : list;
}

std::string suggest(std::string_view unknown, const Words& known, std::string_view where_listed) {
  const std::string typed = lowercase(unknown.substr(0, kLongestQuote));
  std::string_view nearest;
  std::size_t least = std::max<std::size_t>(1, (typed.size() + 1) / 3) + 1;
  for (const std::string_view word : known) {
    const std::size_t distance = edit_distance(typed, lowercase(word.substr(0, kLongestQuote)));
    if (distance < least) {
      least = distance;
      nearest = word;
    }
  }
  // Such characters may look like the right ones, or not show at all.
  const bool is_ascii = std::ranges::all_of(unknown, [](unsigned char c) { return c < 0x80; });
  const std::string hint = is_ascii ? "" : "it has characters that are not ASCII; ";
  if (!nearest.empty()) return hint + "did you mean " + quote(nearest) + "?";
  if (!where_listed.empty()) {
    Words akin;  // As gaussian is to gaussian_blur.
    std::ranges::copy_if(known, std::back_inserter(akin), [&](std::string_view word) {
      return typed.size() > 2 && (typed.find(word) != std::string::npos || word.find(typed) != std::string::npos);
    });
    return hint + (akin.empty() ? "" : "did you mean " + list_words(akin) + "? ") + std::string(where_listed);
  }
  return hint + (known.empty() ? "remove it" : "use " + list_words(known));
}

}  // namespace pipeline_runtime
