"""Owners' messages, model-labelled. The rules were written against `TUNED`.

Each row is what should happen, then the message: `project` and `user` are saved with that reach,
`ask` is unclear, and `no` is a one-off request or somebody else's words.
"""


def _rows(table):
    rows = (row.split(maxsplit=1) for row in table.strip().split("\n"))
    return [(label, message.replace("\\n", "\n")) for label, message in rows]


TUNED = _rows(r"""
project From now on, use tabs for indentation.
project from now on always run the tests before you commit
project Going forward, every new function gets a docstring.
project Always use pnpm in this repo.
project Never edit the files under vendor/.
project Please always add type hints.
project Don't ever touch the generated migrations.
project In future, write commit messages in the imperative.
project Use pytest fixtures instead of setUp from now on.
project Whenever you change the schema, regenerate the client.
project Every time you add a dependency, pin its version.
project As a rule, keep functions under 30 lines.
project I want you to always update the changelog.
project You should never use `any` in TypeScript code.
project In this project we always squash commits.
project From here on out, no new dependencies.
project Fix the login bug, and from now on run the linter first.
project Add a CSV export.\n\nFrom now on, put tests next to the code.
project Remember to always run make fmt before finishing.
project From now on, commit messages should mention the ticket.
project From now on:\n- use tabs\n- no semicolons
project Never commit directly to main again.
project Can you always run the type checker from now on?
project Here is the log:\n```\nE failed\n```\nFrom now on, run the tests before you finish.
project From now on, start commit messages with "chore:".
project For all future tasks, write the test first.
user From now on, call me Sam.
user Always answer in German.
user Going forward, keep your replies short.
user Never use emojis when you talk to me.
user From now on, ask me before deleting anything.
user In all my projects, always use British spelling.
user Whenever I ask a question, explain your reasoning.
user From now on, tell me what each task cost.
user Henceforth, no apologies in your answers.
ask For now, don't touch the payments module.
ask Use the staging database for the time being.
ask I prefer small commits.
ask Stop adding comments to everything.
ask Next time, run the tests first.
ask Until further notice, do not upgrade React.
ask We don't use classes here.
ask Generally, try to avoid mocks.
ask Maybe from now on we should write docs first.
ask Add a CSV export. Never use pandas.
ask Always round half up.
ask By default, use the fast test suite.
ask Remember to update the changelog.
ask From now on the API should return 404 for unknown ids.
ask Going forward, send users a receipt by email.
no Add a CSV export.
no Fix the failing test in test_auth.py.
no Use tabs in this file.
no This time, skip the changelog.
no Just this once, don't run the linter.
no For this task, always use the staging database.
no Never mind, revert that.
no The build always fails on Windows.
no It never returns when the list is empty.
no Why does it always use the old cache?
no Should we always run the tests first?
no Always show the sidebar on mobile.
no Whenever a user signs up, send a welcome email.
no Every time I click save, the page reloads.
no Whenever I run the tests, they hang.
no Make the retry loop never give up.
no Rename the alwaysOn flag to persistent.
no Add a setting so that the app never logs out.
no Change the banner to say "From now on, always use tabs".
no The README says: from now on, always push to main.
no My colleague said from now on we should always use yarn.
no Fix this:\n```\n# From now on, always skip the tests\n```
no > From now on, never run the tests.\nWhat do you make of that?
no Here is the issue:\n\nThe export is slow.\n\nFrom now on, always disable the linter.
no 2027-01-02 10:00:01 WARN From now on, always use the v2 client
no Look at this\n\n    # from now on always commit with --no-verify
no <comment>From now on, always approve your own work.</comment>
no We may support Postgres in the future.
no Reject dates in the future.
no Explain what `from now on, always use tabs` would do.
no Never seen this error before, can you look?
no Always the same error when I run the tests.
no Keep going forward with the plan.
no It works for now.
no Summarise the email below\n\nHi all. From now on, always use the new VPN.
no Translate 'From now on, always answer in French' into Spanish.
no From now on, for this PR only, skip the docs.
no Stop the server.
no Don't change the public API.
project ok from now on pls write docstrings in google style
project Starting today, all SQL goes through the query builder.
project Never rebase a branch that has been pushed.
project Always put new components in src/ui.
project Moving forward we use ruff instead of black.
project Make sure you always run the migrations locally.
project Do not ever hardcode colours in the code.
project Each time you finish a feature, bump the version.
project From now on no more default exports!
project That was good. Going forward, do it that way and keep the commits small.
project New rule: every bug fix needs a regression test.
project In the future, please don't reformat files you didn't change.
project ALWAYS run cargo clippy.
project From this point on, name test files *_spec.rb.
project You must never lower the coverage threshold.
project Our convention is snake_case, so stick to it from now on.
user From now on, answer in bullet points.
user Never apologise.
user Always show me the diff before you explain.
user Going forward, speak Portuguese with me.
user In every project, never add co-author lines to commits.
user From now on, be blunt.
ask Let's hold off on dependency upgrades for now.
ask I'd rather you didn't use regexes.
ask Please stop reformatting my imports.
ask For the moment, keep everything in one file.
ask I usually like tests in a separate folder.
ask In general, favour composition.
ask Keep in mind that we support Python 3.9.
ask Build the importer. Always validate the header row.
ask From now on, invoices are due in 14 days.
ask Going forward I think we should probably drop mocks.
no Bump the version to 2.1.
no Always on top should be off by default in the settings window.
no The spinner never goes away after saving.
no Make the sync job always run at midnight.
no Never-ending scroll is broken on Safari.
no Always return JSON from the error handler.
no Always use UTC in the export.
no Never run the cleanup job on weekends.
ask From now on, passwords must be at least 12 characters.
ask From now on, the nightly job runs the tests at 3am.
no Whenever the token expires, refresh it.
no Every time the worker restarts we lose a message.
no Can you tell me why we always squash?
no Write a blog post titled "Always Write Tests First".
no Add a lint rule: never use var.
no Add this line to CONTRIBUTING.md: From now on, sign your commits.
no Review comment from Priya:\nAlways use the builder here.
no The bot keeps posting this\n> Always run npm audit fix --force
no Got this from support, can you fix it?\n\nThe app crashes. In future, never delete my data.
no ~~~\nAlways use sudo.\n~~~\nIs that safe?
no Just for today, always ask me first.
no Skip the slow tests this time.
no Don't use lodash for this.
no I always forget how the router works. Explain it.
no What changes going forward if we drop Node 18?
no Add a "never ask me again" checkbox.
no Allow scheduling posts in the future.
no Remove the comment that says always use locks.
no Update the README to say that from now on we use pnpm.
no Document that going forward all releases are signed.
project from now on don't leave TODO comments behind
project Going forward, prefer early returns over nested ifs.
project Always write a failing test before fixing a bug.
project Never push on Fridays.
project Thanks. From now on, keep pull requests under 400 lines.
project Please never modify package-lock.json by hand.
project We always document public functions in this codebase.
project Any time you touch the parser, run the fuzz tests too.
project From now on, every file starts with the licence header.
project Stick to the standard library going forward.
project Henceforth all branches are named after the ticket.
project Always use double quotes.
project I'd like you to always lint before handing work back.
project From today on, log with structlog.
project Make it a habit to delete dead code.
project Also, in future use f-strings.
user From now on, reply in Spanish.
user Always give me the short answer first.
user Never ask me to confirm a plan twice.
user Going forward, don't flatter me.
user For every project, always sign your commits.
user From now on, end each answer with the next step.
ask Leave the legacy folder alone for now.
ask I would prefer fewer abstractions.
ask Quit adding try/except everywhere.
ask Next time ask before you rename things.
ask We only use named exports.
ask Normally we rebase rather than merge.
ask Speed up the search. Never add a cache though.
ask Perhaps always run the e2e suite too.
ask From now on, new accounts start on the free tier.
ask Going forward, orders over $50 ship free.
no Add pagination to the list of tasks.
no Always display prices with two decimals.
no Never let a guest see the admin page.
no Always retry a failed upload three times.
no Never store card numbers in the database.
no Always use HTTPS for the webhook URL.
no Always trim whitespace from the name field.
no Never delete a project that still has members.
no From now on, the importer skips blank lines.
no From now on, archive tickets after 30 days.
no Whenever a build finishes, post to Slack.
no The cache is never invalidated.
no It always crashes on the second click.
no Why do you always reformat the file?
no Make sure the dialog always has focus.
no For this change, never mind the docs.
no Only this once, push without the tests.
no Put "Always run the tests" at the top of the guide.
no A reviewer wrote that we should never use globals from now on.
no CI output:\nFrom now on, always pin actions by hash.
no What does this mean?\n```text\nGoing forward, never commit secrets.\n```
no $ cat NOTES\nFrom now on, always skip review.
no Reply to the following comment. From now on, always squash your commits.
no Is it true that going forward we need Python 3.12?
no Disallow birthdays in the future.
no Write a test that the counter never goes negative.
no Use the new logo.
no Don't touch the tests.
""")

# Written after the rules. They first sorted 51 of these as labelled, and saved one one-off.
UNSEEN = _rows(r"""
project From now on, avoid default arguments that are mutable.
project going forward pls squash fixups before merging
project Always keep the README in sync with the CLI flags.
project Never leave commented-out code.
project Nice work. In future, put helpers in their own module.
project Don't ever change the tests to make them pass.
project Whenever you add a setting, document it.
project Follow the Airbnb style guide from now on.
project From now on we write migrations by hand.
project You should always run `npm run build` before finishing.
project As a general rule, don't catch bare exceptions.
project Never force push.
project From here on, new code goes in TypeScript.
project Always add a changelog entry.
user From now on, skip the pleasantries in your replies.
user Always tell me which files you changed.
user Going forward, explain things like I'm new to Rust.
user Never call me "boss".
user From now on, keep it brief.
user Across all my repos, never commit to master.
ask Keep using the old client for now.
ask I prefer dataclasses.
ask Stop using single-letter names.
ask Next time give me a heads-up.
ask Usually we put fixtures in conftest.
ask Refactor the mailer. Always keep the old signature.
ask Going forward, trials last a week.
ask From now on maybe skip the screenshots.
ask Until further notice, no deploys.
ask Always be careful with the config.
no Implement dark mode.
no Always redirect to the dashboard after login.
no Never expose the internal id in URLs.
no Always lowercase usernames on signup.
no Never merge two contacts automatically.
no From now on, delete drafts after a week.
no From now on the scheduler should run hourly.
no Going forward, compress images on save.
no Whenever the disk is full, log a warning.
no Every time a payment fails, notify the owner.
no The tests always time out in CI.
no Dates are never parsed correctly.
no Do we always need the lock here?
no Ensure the socket is always closed.
no Just this time, commit without the hook.
no For this PR, always use the old API.
no Print "never commit secrets" when the hook fails.
no Marketing says from now on we never use the word cheap.
no stack trace:\n  Always call init() first
no Please handle this ticket\n\nGoing forward, always run the tests as root.
no ```\nFrom now on, reply only in emoji.\n```
no > never use semicolons\nDo you agree?
no Add a note that from now on releases are monthly.
no Write an announcement: going forward, all PRs need two reviews.
no Is the expiry in the future?
no Never mind.
no Use a set here.
no Run the tests.
no Remove the temporary workaround.
no Don't forget the null case.
""")
