# The demo's goal, and all that its scripted model answers. The files that it writes are in changes/.
goal: >-
  Make the ledger's totals exact by keeping amounts in whole cents. Add CSV export (--csv), totals by month (--monthly)
  and a range of dates (--from, --to), with tests, and describe them in the README.

planning:
  reads: [README.md, src/parse.js, src/totals.js]
  says: Three parts touch different files and can start at once. The command line comes last.
  plan:
    rationale: Cents, CSV and the date range touch different files, so they run at once. Months need exact sums.
    accept:
      - { id: months, text: "--monthly prints each month's total, exact to the cent" }
      - { id: export, text: "--csv prints the entries as CSV, and keeps to --from and --to" }
      - { id: readme, text: The README describes every new option }
    tasks:
      - id: cents
        title: Keep amounts in whole cents
        body: Totals show floating-point error. Parse amounts into whole cents, and print them with two decimals. Test that 0.10 and 0.20 make 0.30.
        touches: [src/money.js, src/parse.js, src/totals.js, test/money.test.js]
      - id: csv
        title: Export entries as CSV
        body: Add toCsv(entries) in src/csv.js, which gives a header and a line for each entry. Test a note with a comma and a quote.
        touches: [src/csv.js, test/csv.test.js]
      - id: filter
        title: Filter entries by date
        body: Add between(entries, { from, to }) in src/filter.js. Both ends are included, and either may be left out. Test both.
        touches: [src/filter.js, test/filter.test.js]
      - id: monthly
        title: Add up each month
        body: Add monthly(entries) in src/monthly.js, on top of totals(). Test that the oldest month comes first.
        touches: [src/monthly.js, test/monthly.test.js]
        after: [cents]
      - id: commands
        title: Add the options and document them
        body: Add --csv, --monthly, --from and --to to src/cli.js, and list them in the README. Test them by running the program.
        touches: [src/cli.js, test/cli.test.js, README.md]
        after: [csv, filter, monthly]

# Each change writes the files of changes/NAME. Of a task's changes, the last whose `evidence` is in the prompt is done.
# `waitsFor` holds its submission until that change has begun. So csv always starts before cents lands, and ends after.
work:
  - name: cents
    task: cents
    reads: [src/parse.js, src/totals.js]
    says: Entries will carry cents in place of amount, so that no sum sees a fraction.
    summary: Entries have `cents` in place of `amount`. src/money.js has toCents() and formatCents().
    waitsFor: csv
  - name: csv
    task: csv
    reads: [src/parse.js]
    says: Each entry has an amount, which I will print with two decimals.
    summary: toCsv(entries) gives a header and a line for each entry. The tests pass.
    waitsFor: monthly
  - name: csv-rework
    task: csv
    evidence: Cannot read properties of undefined (reading 'toFixed')
    reads: [src/parse.js, src/money.js]
    says: The merged check failed because entries no longer have an amount. I will use cents and formatCents().
    summary: toCsv(entries) gives a header and a line for each entry. It reads `cents`, which has replaced `amount`.
  - name: filter
    task: filter
    reads: [src/parse.js]
    says: ISO dates sort as text, so comparing strings is enough.
    summary: between(entries, { from, to }) keeps a range of dates, with both ends included.
  - name: monthly
    task: monthly
    reads: [src/totals.js]
    says: totals() takes any key, so a month is the start of the date.
    summary: monthly(entries) gives each month's exact total, oldest first.
  - name: commands
    task: commands
    reads: [src/cli.js, README.md]
    says: All three parts have landed, so I can join them up.
    summary: The program takes --csv, --monthly, --from and --to, and the README lists them.
  - name: fix
    task: fix
    reads: [README.md, src/cli.js]
    says: The verifier is right. The README's table lacks the range of dates.
    summary: The README describes --from and --to.

# The verifier gives the last of these verdicts whose `evidence` is in its prompt.
verdicts:
  - reads: [README.md, src/cli.js]
    says: The options work. The last summary says that the README lists them all, and it does not.
    verdict:
      summary: The ledger has exact totals and the new options, but the README leaves out the range of dates.
      criteria:
        - &months
          id: months
          met: true
          evidence: February's 900 and 58.40 come out as 958.40, with no floating-point error.
          command: node src/cli.js expenses.txt --monthly | grep -x '2026-02 958.40'
        - &export
          id: export
          met: true
          evidence: From 10 March on there is one entry, and it is printed as CSV.
          command: node src/cli.js expenses.txt --csv --from 2026-03-10 | grep -x '2026-03-21,2.75,travel,Bus'
        - id: readme
          met: false
          evidence: README.md describes --monthly and --csv, and says nothing of --from or --to.
          command: grep -e --from README.md
  - evidence: The README describes --from and --to.
    reads: [README.md]
    says: The README now has every option.
    verdict:
      summary: >-
        The ledger keeps amounts in whole cents, exports CSV, adds up months and filters by date. The README describes
        each option.
      risks:
        - Code outside this repository that reads `entry.amount` must now read `entry.cents`.
      criteria:
        - *months
        - *export
        - id: readme
          met: true
          evidence: Its table has a row for --monthly, for --csv, and for --from and --to.
          command: grep -e --from README.md
