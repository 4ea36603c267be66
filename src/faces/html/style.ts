export const style = `
:root { color-scheme: light dark;
  --page: light-dark(#f6f7f9, #0f1115); --card: light-dark(#fff, #181b21); --line: light-dark(#e1e4ea, #2b303a);
  --text: light-dark(#1b1f27, #e6e9ef); --quiet: light-dark(#5c6573, #9aa3b2); --accent: light-dark(#5a48d6, #a99cff);
  --good: light-dark(#177a42, #56cf8b); --bad: light-dark(#c22f35, #ff8589); --wait: light-dark(#946000, #edb95a);
  --tone: var(--quiet); --own: var(--quiet); --mono: ui-monospace, "SF Mono", Menlo, Consolas, monospace }
[data-is=done], [data-is=passed], [data-is="check passed"], [data-is=landed] { --tone: var(--good) }
[data-is=failed], [data-is=conflict], [data-is=rejected] { --tone: var(--bad) }
[data-is=paused], [data-is=blocked], [data-is=interrupted], [data-is=review], [data-is=flaky],
[data-is="not verified"] { --tone: var(--wait) }
[data-is=running], [data-is=landing] { --tone: var(--accent) }
[data-color=blue] { --own: #3f87f5 } [data-color=green] { --own: #2aa889 } [data-color=yellow] { --own: #c9a012 }
[data-color=purple] { --own: #9a6cf0 } [data-color=orange] { --own: #ea8130 } [data-color=pink] { --own: #e263ad }
[data-color=cyan] { --own: #1eaccb } [data-color=red] { --own: #c8705a }

* { box-sizing: border-box }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.55 system-ui, sans-serif }
main { max-width: 1040px; margin: 0 auto; padding: 44px 20px 64px; overflow-wrap: anywhere }
h1 { margin: 2px 0 6px; font-size: 30px; line-height: 1.2; letter-spacing: -.02em }
h1 .badge { margin-left: 6px; vertical-align: middle; letter-spacing: 0 }
h2, .kicker, dt { color: var(--quiet); font-size: 12px; font-weight: 650; letter-spacing: .06em; text-transform: uppercase }
h2 { margin: 34px 0 10px } p { margin: 0 } p + p { margin-top: 8px }
code { font: .88em var(--mono); background: color-mix(in srgb, var(--quiet) 13%, transparent); border-radius: 4px; padding: 1px 5px }
.text { white-space: pre-wrap } .quiet { color: var(--quiet) } .goal { font-size: 17px }
.card, dl > div { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 16px 18px }
.badge { display: inline-block; padding: 1px 10px; border-radius: 99px; font-size: 13px; line-height: 22px; font-weight: 600;
  color: var(--tone); background: color-mix(in srgb, var(--tone) 14%, transparent) }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); gap: 12px; margin: 24px 0 0 }
dd { margin: 2px 0 0; font-size: 22px; font-weight: 650 }
ul { margin: 0; list-style: none } ul.card { padding: 4px 18px } li { padding: 11px 0 } li + li { border-top: 1px solid var(--line) }
li > p + p { margin-top: 3px } .row { display: flex; flex-wrap: wrap; gap: 2px 16px; justify-content: space-between; align-items: baseline }
.row code { user-select: all } .scroll { overflow-x: auto }

.graph { position: relative; margin: 0 auto } .graph .node { position: absolute } .graph svg { display: block }
.loose { display: flex; flex-wrap: wrap; gap: 12px; justify-content: center } .scroll + .loose { margin-top: 14px }
.link { fill: none; stroke: var(--quiet); stroke-width: 1.2; opacity: .55 }
.link.critical { stroke: var(--accent); stroke-width: 2.5; opacity: 1 }
.node { width: 184px; height: 50px; padding: 6px 10px; border: 1px solid var(--line); border-radius: 8px; background: var(--page);
  font-size: 12px; line-height: 18px; color: var(--quiet) }
.node.critical { border-color: var(--accent); box-shadow: 0 0 0 1px var(--accent) }
.node b { display: flex; gap: 8px; justify-content: space-between; color: var(--text); font-size: 13px }
.node span, .lane b { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.node small { flex: none; color: var(--tone); font-size: 11px }

.lanes { position: relative; min-width: 640px; padding-right: 8px }
.lane { display: grid; grid-template-columns: 104px 1fr; align-items: center; font-size: 13px; border-bottom: 1px solid var(--line) }
.track { position: relative; height: 42px } .track > * { position: absolute; min-width: 2px }
.attempt, .command, .check { top: 8px; height: 22px; border-radius: 4px; overflow: hidden; white-space: nowrap; text-indent: 6px;
  text-overflow: ellipsis; font-size: 11.5px; line-height: 20px; border: 1px solid var(--own); background: color-mix(in srgb, var(--own) 20%, var(--card)) }
.check, .track > [data-is=failed], .track > [data-is=conflict], .track > [data-is=rejected] { --own: var(--tone) }
.turn { top: 32px; height: 3px; border-radius: 2px; background: var(--own) }
.landing { top: 31px; width: 8px; height: 8px; margin-left: -4px; rotate: 45deg; background: var(--accent) }
.axis { border: 0; color: var(--quiet); font-size: 11px } .axis .track { height: 30px }
.axis span { top: 12px; translate: -50%; white-space: nowrap }
.idle { top: 0; height: 10px }
.idle, .legend .hatch { background: repeating-linear-gradient(135deg, var(--quiet) 0 1px, transparent 1px 4px) }
.legend { display: flex; flex-wrap: wrap; gap: 2px 18px; margin-top: 12px; color: var(--quiet); font-size: 12px }
.legend i { display: inline-block; width: 16px; height: 10px; margin-right: 6px; border-radius: 3px; vertical-align: middle }
.legend .work, .legend [data-is] { border: 1px solid var(--tone); background: color-mix(in srgb, var(--tone) 20%, transparent) }
.legend .thin { height: 3px; background: var(--quiet) } .legend .stroke { height: 3px; background: var(--accent) }
.legend .diamond { width: 8px; height: 8px; border-radius: 0; rotate: 45deg; background: var(--accent) }
`;
