const words = document.getElementById("words");
const states = document.getElementById("states");
const rows = [...document.querySelectorAll(".case, .rule")];
const texts = rows.map((row) => row.textContent.toLowerCase());

function filter() {
  const wanted = words.value.toLowerCase().split(/\s+/);
  rows.forEach((row, index) => {
    const inState = !states.value || states.value.split(",").includes(row.dataset.state);
    row.hidden = !(inState && wanted.every((word) => texts[index].includes(word)));
  });
  for (const section of document.querySelectorAll("section")) {
    section.hidden = !section.querySelector(".case:not([hidden]), .rule:not([hidden])");
  }
  const count = (kind) => {
    const number = document.querySelectorAll(`.${kind}:not([hidden])`).length;
    return `${number} ${kind}${number === 1 ? "" : "s"}`;
  };
  document.getElementById("shown").value = `${count("case")}, ${count("rule")}`;
}

// A link's target may be filtered out, or folded away.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden]")) {
    words.value = states.value = "";
    filter();
  }
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView();
}

words.addEventListener("input", filter);
states.addEventListener("change", filter);
document.addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
window.addEventListener("hashchange", () => reveal(location.hash));
filter();
reveal(location.hash);
