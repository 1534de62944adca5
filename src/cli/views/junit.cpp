#include "cli/views/junit.hpp"

#include "model/acceptance/evidence.hpp"
#include "model/text.hpp"

namespace rowgemm::cli {
namespace {

std::string attribute(std::string_view name, std::string_view value) {
  std::string text;
  for (const char letter : printable(value)) {
    const bool special = std::string_view("&<>\"").find(letter) != std::string_view::npos;
    text += special ? formatted("&#{};", int{letter}) : std::string(1, letter);
  }
  return formatted(" {}=\"{}\"", name, text);
}

std::string test_case(const std::string& host, const std::string& name, const std::string& inside) {
  return formatted("  <testcase{}{}>{}</testcase>\n",
                   attribute("classname", host.empty() ? "rowgemm" : host), attribute("name", name),
                   inside);
}

}  // namespace

std::string to_junit(const Results& results) {
  const Evidence& evidence = *results.acceptance;
  std::string cases;
  Index failures = 0;
  Index errors = 0;
  std::size_t waived = 0;
  for (const Ruling& ruling : evidence.rulings) {
    const bool hardware = ruling.verdict >= Verdict::slow;
    std::string inside;
    if (ruling.verdict != Verdict::pass) {
      ++(hardware ? failures : errors);
      inside = formatted("<{}{}{}/>", hardware ? "failure" : "error",
                         attribute("type", name_of(ruling.verdict)),
                         attribute("message", ruling.message));
    }
    if (!ruling.waiver.empty())
      inside = formatted("<skipped{}/>", attribute("message", ruling.message));
    waived += ruling.waiver.empty() ? 0 : 1;
    cases += test_case(ruling.host,
                       ruling.device.empty() ? ruling.check : ruling.check + " " + ruling.device,
                       inside);
  }
  for (const std::string& gap : evidence.untested) cases += test_case("", gap, "<skipped/>");
  return formatted(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuite name=\"rowgemm accept\" tests=\"{}\" failures=\"{}\" errors=\"{}\" "
      "skipped=\"{}\">\n"
      "  <properties>\n    <property name=\"verdict\"{}/>\n    <property name=\"injected\"{}/>\n"
      "  </properties>\n{}</testsuite>\n",
      evidence.rulings.size() + evidence.untested.size(), failures, errors,
      evidence.untested.size() + waived, attribute("value", name_of(results.verdict)),
      attribute("value", results.injected), cases);
}

}  // namespace rowgemm::cli
