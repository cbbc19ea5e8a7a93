"use strict";
// `store` is a list of values that name each other by index. Text from it is only ever set as text.
const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const store = JSON.parse(byId("data").textContent);
const main = document.querySelector("main");
const isMatrix = document.body.classList.contains("matrix");
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
  parent.scrollTo(0, 0);
}

const remark = (text) => element("p", "quiet", text);

// Scrolls one panel, where scrollIntoView would move the whole page too.
function reveal(panel, target) {
  if (!target) return;
  const outer = panel.getBoundingClientRect(), inner = target.getBoundingClientRect();
  if (inner.top < outer.top || inner.bottom > outer.bottom)
    panel.scrollTop += inner.top - outer.top - Math.max(0, outer.height - inner.height) / 2;
  if (inner.left < outer.left || inner.right > outer.right)
    panel.scrollLeft += inner.left - outer.left - Math.max(0, outer.width - inner.width) / 2;
}

// A list is one stop for Tab; the arrow keys move inside it.
function option(row, choose) {
  row.setAttribute("role", "option");
  row.setAttribute("aria-selected", "false");
  row.tabIndex = -1;
  row.choose = () => {
    for (const other of all('[tabindex="0"]', row.parentElement)) {
      other.tabIndex = -1;
      other.setAttribute("aria-selected", "false");
    }
    row.tabIndex = 0;
    row.setAttribute("aria-selected", "true");
    choose();
  };
  row.onfocus = row.choose;
  return row;
}

function stepped(event, items, current) {
  const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
  if (!(event.key in steps)) return null;
  event.preventDefault();
  return items[Math.max(0, Math.min(items.length - 1, items.indexOf(current) + steps[event.key]))];
}

for (const list of all('[role="listbox"]'))
  list.onkeydown = (event) => {
    const visible = all('[role="option"]', list).filter((row) => row.offsetParent);
    stepped(event, visible, event.target)?.focus();
  };

// The diagnostic

function showSummary(summary) {
  const facts = element("dl");
  const fact = (term, ...lines) => facts.append(element("dt", "", term), element("dd", "", ...lines));
  const code = (...parts) => element("code", "", ...parts);
  if (summary.purpose) fact("checks", summary.purpose);
  if (summary.at) fact("at", code(summary.at, summary.stack && `, in ${summary.stack}`));
  if (summary.expected.length)
    fact("correct here", ...summary.expected.map(([test, but]) => code(test, element("em", "", but && `   but ${but}`))));
  if (summary.details.length) fact("also", ...summary.details.map((line) => code(line)));
  if (summary.again) fact("again", element("code", "again", summary.again));
  const about = [isMatrix && summary.target, summary.requirement, summary.took].filter(Boolean).join(" · ");
  fill(byId("summary"), [
    element("h2", "", element("span", "badge", summary.verdict), summary.name, element("small", "", about)),
    ...(summary.reason ? [element("p", "reason", summary.reason)] : []),
    facts,
  ]);
}

// The ladder

const VISIBLE_RUNG = ".with-pushes .rung, .rung:not(.push, .pop)";

function rungRow(rung, trace, lastPeer) {
  const hasPacket = rung.packet !== undefined;
  const text = element("span", "", rung.text);
  if (hasPacket && lastPeer && rung.peer !== lastPeer) {
    const host = lastPeer.replace(/\d+$/, "");
    text.prepend(element("u", "", `[${rung.peer.startsWith(host) ? `port ${rung.peer.slice(host.length)}` : rung.peer}] `));
  }
  const depth = rung.depth > 5 ? `${rung.depth}│` : "│".repeat(Math.max(0, (rung.depth ?? 1) - 1));
  const [network, ...state] = (rung.place ?? "").split(/(?= > |:)/);
  const milliseconds = Math.max(0, rung.t - trace.origin) * 1000;
  const row = element(
    "div",
    `rung ${rung.kind}${hasPacket ? " packet" : ""}${rung.blamed ? " blamed" : ""}`,
    element("span", "time", milliseconds.toFixed(milliseconds < 10000 ? 2 : 0)),
    element("span", "place", element("span", "depth", depth), element("span", "network", network), ...state),
    element("div", "lane", text),
  );
  row.title = `${rung.text}${rung.place ? `\nin ${rung.place}, at PUSH depth ${rung.depth}` : ""}`;
  row.isChosen = rung.chosen;
  return option(row, () => {
    if (hasPacket) showPacket(rung);
    if (rung.blamed) showScript(trace);
    else if (rung.script !== undefined) showScript(trace, rung.script, rung.line);
  });
}

function showLadder(trace, summary) {
  const ladder = byId("ladder");
  let peer = null;
  const rows = (rungs) => rungs.map((rung) => {
    if (!rung) return element("div", "gap", "events are left out here");
    const row = rungRow(rung, trace, peer);
    peer = rung.peer ?? peer;
    return row;
  });
  const before = rows(trace.before);
  const verdict = element("div", "verdict", summary.verdict.toUpperCase(), summary.reason && `: ${summary.reason}`);
  fill(ladder, [...before, verdict, ...rows(trace.after)]);
  byId("ladder-target").textContent = trace.before.find((rung) => rung?.peer)?.peer ?? summary.target;
  const others = `, and ${trace.leftOut.toLocaleString("en")} ${trace.hasGaps ? "left out" : "in other tries"}`;
  byId("ladder-count").textContent = counted(trace.messages, "message") + (trace.leftOut ? others : "");
  const packets = before.filter((row) => row.matches(".packet"));
  const chosen = packets.findLast((row) => row.isChosen) ?? (summary.at ? packets.at(-1) : packets[0]);
  (chosen ?? ladder.querySelector(VISIBLE_RUNG))?.choose();
  if (summary.at) reveal(ladder, verdict);
  reveal(ladder, chosen);
}

// The packet

function showPacket(rung) {
  const packet = store[rung.packet];
  const bytes = (packet.hex.match(/../g) ?? []).map((pair) => {
    const code = parseInt(pair, 16);
    return [element("span", "hex", pair), element("span", "", code > 31 && code < 127 ? String.fromCharCode(code) : "·")];
  });
  let lit = [];
  const light = (row) => {
    for (const each of lit) each.classList.remove("lit");
    lit = row ? [row, ...row.cells] : [];
    for (const each of lit) each.classList.add("lit");
  };
  const rows = packet.fields.map(([path, value, start, end, isSuspect]) => {
    const steps = path.match(/\[\d+\]|[^.[]+/g) ?? [path];
    const place = end - start > 1 ? `bytes ${start}–${end - 1}` : `byte ${start}`;
    const row = element("div", "field", element("b", "", steps.at(-1), ":"), " ", value);
    row.cells = bytes.slice(start, end).flat();
    row.title = `${path}, ${place}`;
    row.style.setProperty("--level", steps.length - 1);
    if (isSuspect) {
      row.append(" ", element("small", "", place));
      for (const each of [row, ...row.cells]) each.classList.add("suspect");
    }
    // Outer fields come first, so a byte ends up with the innermost; bit fields share theirs.
    for (const cell of row.cells) if (!cell.field?.matches(".suspect")) cell.field = row;
    row.onmouseenter = () => light(row);
    return option(row, () => {
      light(row);
      reveal(byId("bytes"), row.cells[0]);
    });
  });
  const perLine = byId("packet").clientWidth > 820 ? 16 : 8;
  const lines = [];
  for (let at = 0; at < bytes.length; at += perLine) {
    const line = bytes.slice(at, at + perLine);
    const padding = Array.from({ length: perLine - line.length }, () => element("span", "hex", "  "));
    const offset = element("i", "", `${at}`.padStart(`${bytes.length}`.length), " ");
    lines.push(element("div", "", offset, ...line.map(([hex]) => hex), ...padding, " ", ...line.map(([, text]) => text)));
  }
  if (packet.size > bytes.length) lines.push(remark(`${counted(packet.size - bytes.length, "more byte")} left out`));
  fill(byId("bytes"), lines);
  fill(byId("fields"), [...rows, ...(packet.moreFields ? [remark(`${counted(packet.moreFields, "more field")} left out`)] : [])]);
  byId("bytes").onmouseover = ({ target }) => target.field && light(target.field);
  byId("bytes").onclick = ({ target }) => target.field?.focus();
  byId("packet").onmouseleave = () => light(byId("fields").querySelector('[aria-selected="true"]'));
  byId("packet-title").textContent =
    `${packet.name} ${rung.kind === "send" ? "to" : "from"} ${rung.peer} · ${counted(packet.size, "byte")}`;
  const suspect = rows.find((row) => row.matches(".suspect"));
  if (rows.length) rows[0].tabIndex = 0;
  suspect?.choose();
  reveal(byId("fields"), suspect);
}

// The script

const KEYWORDS =
  "format|from|import|const|param|def|network|test|cites|each|port|limit|state|anywhere|finally|when|otherwise|" +
  "recv|timeout|after|send|expect|silence|wait|ignore|push|pop|goto|start|stop|connect|close|check|warn|note|" +
  "manual|fail|skip|inconclusive|exclusive|disruptive|resilient|try|if|elif|else|for|while|break|continue|del";
const TOKENS = new RegExp(`(#.*)|("(?:[^"\\\\]|\\\\.)*"|'(?:[^'\\\\]|\\\\.)*')|(^\\s*(?:${KEYWORDS})\\b(?! =)|->)`, "g");

function highlighted(text) {
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(TOKENS)) {
    const kind = match[1] ? "comment" : match[2] ? "string" : "keyword";
    parts.push(text.slice(done, match.index), element("span", kind, match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, text.slice(done)];
}

function showScript(trace, index = trace.script, line = trace.line) {
  const panel = byId("script"), script = store[index];
  byId("script-title").textContent = script ? `${script.name}:${line}` : "";
  if (panel.script !== script || !script) {
    panel.script = script;
    fill(panel, script?.lines.map((text, at) => {
      const row = element("div", "line", ...highlighted(text));
      row.dataset.line = at + 1;
      return row;
    }) ?? [remark("The script is not in this report.")]);
  }
  for (const row of all(".current, .failing", panel)) row.classList.remove("current", "failing");
  if (trace.hasDiagnostic && index === trace.script) panel.children[trace.line - 1]?.classList.add("failing");
  panel.children[line - 1]?.classList.add("current");
  reveal(panel, panel.children[line - 1]);
}

// The state diagram

const MARKS = { t: "taken", n: "never", f: "failed", u: "unknown" };

function showDiagram(network) {
  const panel = byId("diagram"), drawing = network && store[network.drawing];
  if (!drawing) return fill(panel, [remark("The diagram is not in this report.")]);
  const svg = new DOMParser().parseFromString(drawing, "image/svg+xml").documentElement;
  const [nodes, edges] = store[network.marks] ?? ["", ""];
  for (const [prefix, letters] of [["n", nodes], ["e", edges]])
    [...letters].forEach((letter, at) => all(`.${prefix}${at}`, svg).forEach((shape) => shape.classList.add(MARKS[letter])));
  // Shrunk to fit, but not until it is illegible.
  const { width, height } = svg.viewBox.baseVal;
  const scale = Math.max(0.8, Math.min(1.2, (panel.clientWidth - 24) / width, (panel.clientHeight - 12) / height));
  svg.setAttribute("width", width * scale);
  svg.setAttribute("height", height * scale);
  fill(panel, [svg]);
  reveal(panel, svg.querySelector(".edge.failed") ?? svg.querySelector(".failed"));
}

function showNetworks(networks) {
  const menu = byId("networks");
  fill(menu, networks.map((network) => element("option", "", network.name)));
  menu.hidden = !networks.length;
  menu.selectedIndex = Math.max(0, networks.findIndex((network) => network.ended));
  menu.onchange = () => showDiagram(networks[menu.selectedIndex]);
  menu.onchange();
}

// The cases

const cases = all(".case");
for (const link of cases) link.tabIndex = -1;

function makeTabStop(link) {
  for (const other of all('.case[tabindex="0"]')) other.tabIndex = -1;
  if (link) link.tabIndex = 0;
}

function showCase(link) {
  document.querySelector(".case[aria-current]")?.removeAttribute("aria-current");
  link.setAttribute("aria-current", "true");
  makeTabStop(link);
  const summary = store[link.dataset.summary], trace = store[link.dataset.trace];
  main.hidden = false;
  main.className = summary.verdict;
  showSummary(summary);
  for (const panel of all(".panel")) panel.hidden = !trace;
  if (!trace) return byId("summary").append(remark("Its ladder is left out to keep this page small; protest show -k NAME has it."));
  trace.hasDiagnostic = Boolean(summary.at);
  byId("packet-title").textContent = "";
  fill(byId("fields"), [remark("No packet was sent or received.")]);
  fill(byId("bytes"), []);
  showLadder(trace, summary);
  showScript(trace);
  showNetworks(trace.networks);
}

function showLinked() {
  const link = cases.find((each) => each.hash === location.hash);
  if (link && !link.hasAttribute("aria-current")) showCase(link);
  if (link) reveal(byId("cases"), link);
  if (link && isMatrix) main.scrollIntoView();
  return link;
}

function filterCases() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const verdicts = all('#verdicts [aria-pressed="true"]').map((button) => button.value);
  for (const section of all("#cases tbody")) {
    const [heading, ...rows] = section.rows;
    for (const row of rows) {
      const links = all(".case", row);
      row.words ??= [heading.textContent, row.dataset.name, row.title, row.textContent, ...links.map((a) => a.title)].join(" ").toLowerCase();
      row.hidden =
        !words.every((word) => row.words.includes(word)) ||
        (verdicts.length > 0 && !links.some((link) => verdicts.includes(link.dataset.verdict))) ||
        (isMatrix && byId("differing").checked && !row.matches(".differs"));
    }
    section.hidden = rows.every((row) => row.hidden);
  }
  const visible = all(".test:not([hidden]) .case");
  byId("nothing").hidden = visible.length > 0;
  makeTabStop(visible.find((link) => link.hasAttribute("aria-current")) ?? visible[0]);
}

byId("cases").onclick = ({ target }) => {
  if (target.closest(".case")?.hash === location.hash) showLinked();
};
byId("cases").onkeydown = (event) => {
  const cell = event.target.closest("td");
  if (!cell) return;
  const across = all(".case", cell.parentElement);
  const down = all(".test:not([hidden])").flatMap((row) => all(".case", row.cells[cell.cellIndex]));
  const sideways = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  const link = sideways ? across[across.indexOf(event.target) + sideways] : stepped(event, down, event.target);
  if (!link) return;
  link.focus();
  if (isMatrix) makeTabStop(link);
  else location.replace(link.hash);
};
for (const button of all("#verdicts button"))
  button.onclick = () => {
    button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
    filterCases();
  };
for (const input of all(".tools input")) input.oninput = filterCases;
byId("pushes").onchange = ({ target }) => {
  const ladder = byId("ladder");
  ladder.classList.toggle("with-pushes", target.checked);
  if (!ladder.querySelector('[tabindex="0"]')?.offsetParent) ladder.querySelector(VISIBLE_RUNG)?.choose();
  reveal(ladder, ladder.querySelector('[tabindex="0"]'));
};
byId("theme").onclick = () => {
  const root = document.documentElement.dataset;
  const now = root.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.theme = now === "dark" ? "light" : "dark";
};
for (const panel of all(".panel")) {
  const button = element("button", "", "⤢");
  button.title = button.ariaLabel = "Enlarge this panel, or put it back";
  button.onclick = () => {
    panel.classList.toggle("enlarged");
    byId("networks").onchange();
  };
  panel.querySelector("h3").append(button);
}
document.onkeydown = (event) => {
  if (event.key === "Escape") document.querySelector(".enlarged h3 button")?.click();
  if (event.key === "/" && event.target !== byId("filter")) {
    event.preventDefault();
    byId("filter").focus();
  }
};
window.onhashchange = showLinked;

// The list starts with the worst verdict; in a matrix, the overview comes first.
filterCases();
if (!showLinked() && cases.length && !isMatrix) showCase(cases[0]);
