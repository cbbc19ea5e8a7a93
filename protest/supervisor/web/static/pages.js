// The pages work without this. It adds local times, live progress and the editor's checks.
// Text from users and packets is only ever set as textContent.
"use strict";

const CHECK_AFTER_MS = 400;
const LIVE_ROWS = 2000;
const find = (selector) => document.querySelector(selector);
const findAll = (selector) => [...document.querySelectorAll(selector)];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function followRun(list) {
  const events = new EventSource(list.dataset.events);
  const on = (kind, handle) => events.addEventListener(kind, (e) => handle(JSON.parse(e.data)));
  let attempt, judged;
  const count = (number) => (find("progress").value = find("#judged").textContent = judged = number);
  // Each connection, and each attempt, tells the verdicts from the start.
  events.onopen = () => (attempt = undefined);
  on("status", (run) => {
    if (run.attempts !== attempt) {
      attempt = run.attempts;
      list.replaceChildren();
      count(0);
    }
    Object.assign(find("#status"), { textContent: run.status, className: `tag ${run.status}` });
    find("#site").textContent = run.site ?? "any";
    find("#notes").replaceChildren(...run.notes.map((note) => element("p", "notice warn", note)));
  });
  on("verdict", (result) => {
    count(judged + !result.case);
    const verdict = element("span", `tag ${result.verdict}`, result.verdict);
    const reason = element("span", "quiet", result.reason.slice(0, 200));
    list.prepend(element("div", "case", verdict, " ", element("b", "", result.name), " ", reason));
    list.children[LIVE_ROWS]?.remove();
  });
  on("notice", ({ text }) => Object.assign(find("#notice"), { textContent: text, hidden: false }));
  on("end", () => {
    events.close();
    location.reload();
  });
}

function checkAsTheyType(form) {
  const editors = findAll(".editor textarea");
  let mistakes = [], timer, latest = 0;
  const editorOf = ({ file }) =>
    file && editors.find((each) => file.replace(/\.yml$/, ".yaml").endsWith(each.dataset.file));

  function numberLines(editor) {
    const wrong = new Set(mistakes.filter((m) => editorOf(m) === editor).map((m) => m.line));
    const numbers = document.createDocumentFragment();
    editor.value.split("\n").forEach((_, index) => {
      const line = index + 1;
      numbers.append(wrong.has(line) ? element("b", "fail", `●${line}\n`) : `${line}\n`);
    });
    editor.previousElementSibling.replaceChildren(numbers);
    editor.previousElementSibling.scrollTop = editor.scrollTop;
  }

  function described(mistake) {
    const shown = element("pre", "mistake", mistake.text), editor = editorOf(mistake);
    if (editor) {
      const above = editor.value.split("\n").slice(0, mistake.line - 1);
      const offset = above.reduce((sum, line) => sum + line.length + 1, mistake.column - 1);
      shown.tabIndex = 0;
      shown.onclick = () => {
        editor.setSelectionRange(offset, offset);
        editor.focus();
      };
    }
    return shown;
  }

  async function check() {
    const mine = ++latest, body = new URLSearchParams(new FormData(form));
    const isEmpty = editors.every((editor) => !editor.value.trim());
    const response = isEmpty ? null : await fetch("/check", { method: "POST", body }).catch(() => null);
    const found = response?.ok ? await response.json() : null;
    if (mine !== latest) return;
    mistakes = found ?? [];
    const clean = found?.length === 0 ? [element("p", "notice pass", "No mistakes found.")] : [];
    find("#mistakes").replaceChildren(...mistakes.map(described), ...clean);
    editors.forEach(numberLines);
  }

  for (const editor of editors) {
    numberLines(editor);
    editor.onscroll = () => (editor.previousElementSibling.scrollTop = editor.scrollTop);
    editor.oninput = () => {
      numberLines(editor);
      clearTimeout(timer);
      timer = setTimeout(check, CHECK_AFTER_MS);
    };
    editor.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      const line = editor.value.slice(0, editor.selectionStart).split("\n").pop();
      const indent = line.match(/^ */)[0] + (line.endsWith(":") ? "    " : "");
      document.execCommand("insertText", false, `\n${indent}`); // unlike setRangeText, it can be undone
    };
  }
  if (editors.some((editor) => editor.value.trim())) check();
}

for (const time of findAll("time")) {
  time.title = time.textContent;
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}
for (const form of findAll("form[data-confirm]")) form.onsubmit = () => confirm(form.dataset.confirm);
for (const radio of findAll("[name=when]")) {
  find(`[name=${radio.value}]`)?.addEventListener("input", () => (radio.checked = true));
}
for (const zone of findAll("#timezone")) zone.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
findAll("#live").forEach(followRun);
findAll("form[data-checked]").forEach(checkAsTheyType);
