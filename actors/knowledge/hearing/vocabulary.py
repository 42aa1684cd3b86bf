"""The words in which people say how software is to be worked on, whatever that software does.

A product's own words cannot be listed, so a sentence is measured by those that are not here.
"""

import re

from duscode.actors.knowledge.words import words_of

_OF_THE_WORK = words_of(
    """
    never not no don ever again before after without instead over under into up out only more less
    fewer first last next end start begin own one two same other something anything everything
    what which how why re d m ve ll they them their but like about than unless except even too very
    whenever time way side behind beside around between within per both such per pls ok okay oh hey
    thanks btw ps note rule remember want need would could let go goes get give take make made have
    has use prefer avoid keep stick follow write written put run check add change edit touch modify
    update leave left include mention name call stop skip finish done say tell show ask explain
    answer reply respond speak talk describe list summary summarise summarize question reason
    reasoning apologise apologize apology emoji confirm plan step work task hand back habit
    short long small large big brief concise plain simple clear blunt terse verbose minimal direct
    directly locally manually explicit descriptive meaningful full whole existing unrelated
    public private generated dead unused failing passing pass fail green clean risky destructive
    commit message subject push force pull pr branch main master trunk merge rebase squash amend
    fixup git history rewrite sign review reviewer diff ticket issue link co author imperative
    conventional version bump lower threshold release ship tag hook
    test suite unit integration e2e regression fuzz coverage mock fixture assert assertion snapshot
    lint linter format formatter reformat type checker hint annotation typecheck build compile
    code codebase repo repository project file folder directory module package library dependency
    lockfile standard function method variable class import export component interface constant
    helper argument parameter default mutable global exception catch bare early return nested loop
    async await callback promise arrow enum string literal magic number print debug
    statement hardcode refactor migration schema regenerate bug fix feature delete remove rename
    comment docstring doc documentation document readme changelog entry todo licence license header
    style guide convention naming spelling spell indent indentation tab space semicolon quote
    trailing comma line character sentence word bullet point paragraph case snake camel kebab
    camelcase lowercase prefix wrap sync flag cli command script tool secret vendor src dus duscode
    make npm pnpm yarn bun uv pip poetry cargo clippy fmt pytest unittest ruff mypy black eslint
    prettier jest vitest typescript javascript python rust var const pathlib dataclass f
    english british american rather already top bottom copyright notice wildcard focused shipped
    date google sql query builder error inline disable alphabetically colour color
    """
)
_A_NAME = re.compile(r"\S*(?:/|\w\.\w|\d)\S*|(?<=[a-z] )[A-Z][a-z]\w*|\w+(?= quotes)")


def strange_words(sentence: str) -> int:
    """How many are not about the work. Paths, numbers and proper names are not counted."""
    return len(words_of(_A_NAME.sub(" ", sentence)) - _OF_THE_WORK)
