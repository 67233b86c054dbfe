#include "stages/draw/font.hpp"

#include "runtime/support/utf8.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr std::int64_t kGlyphsInBand = 16;
constexpr std::int64_t kGlyphRows = 8;

// ASCII, from the space on.
constexpr std::string_view kSheet =
    "        #    # #          #   ##  #  #      #      #   #                                      # "
    "        #    # #   # #   #### ##  # # #     #     #     #   # # #   #                         # "
    "        #         ##### # #      #  # #          #       #   ###    #                        #  "
    "        #          # #   ###    #    #           #       #  ##### #####        ###          #   "
    "        #          # #    # #  #    # # #        #       #   ###    #                      #    "
    "                  ##### ####  #  ## #  #          #     #   # # #   #     #               #     "
    "        #          # #    #   #  ##  ## #          #   #                  #           #   #     "
    "                                                                         #                      "

    " ###    #    ###  ####     #  #####  ###  #####  ###   ###                                 ###  "
    "#   #  ##   #   #     #   ##  #     #         # #   # #   #                #         #    #   # "
    "#   # # #       #     #  # #  #     #        #  #   # #   #   #     #     #   #####   #       # "
    "#   #   #     ##   ###  #  #  ####  ####     #   ###   ####              #             #    ##  "
    "#   #   #    #        # #####     # #   #   #   #   #     #               #   #####   #     #   "
    "#   #   #   #         #    #      # #   #   #   #   #     #         #      #         #          "
    " ###  ##### ##### ####     #  ####   ###    #    ###   ###    #     #                       #   "
    "                                                                   #                            "

    " ###    #   ####   #### ####  ##### #####  #### #   #  ###      # #   # #     #   # #   #  ###  "
    "#   #  # #  #   # #     #   # #     #     #     #   #   #       # #  #  #     ## ## ##  # #   # "
    "# ### #   # #   # #     #   # #     #     #     #   #   #       # # #   #     # # # ##  # #   # "
    "# # # #   # ####  #     #   # ####  ####  #  ## #####   #       # ##    #     # # # # # # #   # "
    "# ### ##### #   # #     #   # #     #     #   # #   #   #       # # #   #     #   # #  ## #   # "
    "#     #   # #   # #     #   # #     #     #   # #   #   #   #   # #  #  #     #   # #  ## #   # "
    " #### #   # ####   #### ####  ##### #      #### #   #  ###   ###  #   # ##### #   # #   #  ###  "
    "                                                                                                "

    "####   ###  ####   #### ##### #   # #   # #   # #   # #   # #####  ###  #      ###    #         "
    "#   # #   # #   # #       #   #   # #   # #   # #   # #   #     #  #    #        #   # #        "
    "#   # #   # #   # #       #   #   # #   # #   #  # #   # #     #   #     #       #  #   #       "
    "####  #   # ####   ###    #   #   #  # #  # # #   #     #     #    #      #      #              "
    "#     #   # #  #      #   #   #   #  # #  # # #  # #    #    #     #       #     #              "
    "#     # # # #   #     #   #   #   #   #   ## ## #   #   #   #      #        #    #              "
    "#      ###  #   # ####    #    ###    #   #   # #   #   #   #####  ###      #  ###              "
    "          #                                                                               ##### "

    " #          #               #          ##       #       #      #  #      ##                     "
    "  #         #               #         #         #                 #       #                     "
    "       ###  ####   ####  ####  ###   ####  #### ####   ##     ##  #   #   #   ####  ####   ###  "
    "          # #   # #     #   # #   #   #   #   # #   #   #      #  #  #    #   # # # #   # #   # "
    "       #### #   # #     #   # #####   #   #   # #   #   #      #  ###     #   # # # #   # #   # "
    "      #   # #   # #     #   # #       #    #### #   #   #      #  #  #    #   # # # #   # #   # "
    "       #### ####   ####  ####  ####   #       # #   #  ###     #  #   #    ## # # # #   #  ###  "
    "                                          ####              ###                                 "

    "                         #                                           ##   #   ##          ##### "
    "                         #                                          #     #     #         #   # "
    "####   #### # ###  #### ####  #   # #   # #   # #   # #   # #####   #     #     #    #    #   # "
    "#   # #   # ##    #      #    #   # #   # #   #  # #  #   #    #   #      #      #  # # # #   # "
    "#   # #   # #      ###   #    #   #  # #  # # #   #   #   #   #     #     #     #      #  #   # "
    "####   #### #         #  #    #   #  # #  # # #  # #   ####  #      #     #     #         #   # "
    "#         # #     ####    ###  ####   #    # #  #   #     # #####    ##   #   ##          ##### "
    "#         #                                           ####                #                     ";

/// The letters from U+00C0 to U+017F without their accents.
constexpr std::string_view kPlainLetters =
    "AAAAAAACEEEEIIIIDNOOOOOxOUUUUYPsaaaaaaaceeeeiiiidnooooo/ouuuuypy"
    "AaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIiJjJjKkkLlLlLlL"
    "lLlNnNnNnnNnOoOoOoOoRrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZzs";

}  // namespace

std::vector<double> font_columns() {
  std::vector<double> columns;
  for (std::int64_t column = 0; column < kGlyphs * kGlyphWidth; ++column) {
    constexpr std::int64_t kSheetWidth = kGlyphsInBand * kGlyphWidth;
    unsigned bits = 0;
    for (std::int64_t row = 0; row < kGlyphRows; ++row) {
      const std::int64_t line = column / kSheetWidth * kGlyphRows + row;
      if (kSheet[line * kSheetWidth + column % kSheetWidth] == '#') bits |= 1U << row;
    }
    columns.push_back(bits);
  }
  return columns;
}

std::string in_font(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = std::max<std::size_t>(character_length(text), 1);
    const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
    const unsigned accented = length == 2 ? ((byte(0) & 31U) << 6U | (byte(1) & 63U)) - 0xC0 : ~0U;
    const bool is_ascii = byte(0) >= ' ' && byte(0) < kNoGlyph;
    shown += is_ascii ? text[0] : accented < kPlainLetters.size() ? kPlainLetters[accented] : kNoGlyph;
    text.remove_prefix(length);
  }
  return shown;
}

}  // namespace pipeline_runtime::stages
