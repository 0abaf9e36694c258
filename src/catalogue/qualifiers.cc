#include "src/catalogue/qualifiers.h"

#include "src/catalogue/tables.h"

namespace atomcheck {
namespace {

class TableReader {
 public:
  QualifierTables Read() && {
    for (const Node& entry : file_.EntriesOf("same_as"))
      tables_.same_as[entry.key] = entry.String();
    for (const Node& entry : file_.EntriesOf("type_bits"))
      tables_.type_bits[tables_.spellings[entry.key] = entry.key] = entry.Integer(1);
    for (const Node& entry : file_.EntriesOf("vector_elements"))
      tables_.vector_elements[entry.key] = entry.Integer(1);
    tables_.repeatable = WordsOf(file_, "repeatable");
    tables_.unlisted.takes = GroupsOf(file_, "usual");
    for (const Node& entry : file_.EntriesOf("opcode"))
      tables_.opcodes.push_back(ReadOpcode(entry));
    for (const Node& entry : file_.ItemsOf("rule")) tables_.rules.push_back(ReadRule(entry));
    return std::move(tables_);
  }

 private:
  // Each item of the list is the name of a group, or a word that is a group by itself.
  std::vector<Qualifiers> GroupsOf(const Node& table, std::string_view key) const {
    std::vector<Qualifiers> groups;
    for (const Node& item : table.ItemsOf(key)) {
      const Node* group = file_.Get("group").Find(item.String());
      Qualifiers& words = groups.emplace_back();
      for (const Node& word : (group ? *group : item).OneOrMany())
        words.push_back(Lowercase(word.String()));
    }
    return groups;
  }

  Qualifiers WordsOf(const Node& table, std::string_view key) const {
    Qualifiers words;
    for (const Qualifiers& group : GroupsOf(table, key))
      words.insert(words.end(), group.begin(), group.end());
    return words;
  }

  OpcodeEntry ReadOpcode(const Node& entry) {
    entry.AllowKeys({"takes", "sized_by", "chosen_by"});
    for (const Node& item : entry.ItemsOf("takes")) {
      const Node* group = file_.Get("group").Find(item.String());
      for (const Node& word : (group ? *group : item).OneOrMany())
        tables_.spellings[Lowercase(word.String())] = word.String();
    }
    return {entry.key, GroupsOf(entry, "takes"), GroupsOf(entry, "sized_by"),
            WordsOf(entry, "chosen_by")};
  }

  QualifierRule ReadRule(const Node& entry) const {
    entry.AllowKeys({"opcodes", "with", "needs", "excludes", "space", "bits", "arch", "proxy"});
    QualifierRule rule{WordsOf(entry, "opcodes"), WordsOf(entry, "with"), WordsOf(entry, "needs"),
                       WordsOf(entry, "excludes")};
    if (const Node* space = entry.Find("space")) rule.space = space->As<Space>();
    if (const Node* bits = entry.Find("bits")) rule.bits = bits->Integer(1);
    if (const Node* arch = entry.Find("arch")) rule.architectures = ReadArchitectures(*arch);
    if (const Node* proxy = entry.Find("proxy")) rule.proxy = proxy->As<Proxy>();
    return rule;
  }

  Node file_ = ParseSpecs("mnemonics.toml").at(0);
  QualifierTables tables_;
};

}  // namespace

const QualifierTables& TheQualifierTables() {
  static const QualifierTables kTables = TableReader().Read();
  return kTables;
}

}  // namespace atomcheck
