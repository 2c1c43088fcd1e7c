const byId = (id) => document.getElementById(id);
const builds = [...document.querySelectorAll("tbody tr")];
const cases = [...document.querySelectorAll("thead button")];

// A whole case id means that case alone, and not C-29b along with C-29.
function matches(build, word) {
  const column = cases.find((each) => each.dataset.case.toLowerCase() === word);
  if (column) return [...build.cells].some((cell) => cell.dataset.case === column.dataset.case);
  return `${build.textContent} ${build.dataset.about}`.toLowerCase().includes(word);
}

function narrow() {
  const query = byId("query").value.trim().toLowerCase();
  for (const build of builds) build.hidden = !matches(build, query);
  byId("count").value = `${builds.filter((build) => !build.hidden).length} of ${builds.length} builds`;
}

// Gaps span many columns, so the column comes from the pointer's place and not from the cell.
function point(event) {
  const build = event.target.closest("tbody tr");
  if (build) byId("build").textContent = `${build.dataset.name}: ${build.dataset.about}`;
  const column = cases.findLast((each) => each.parentElement.getBoundingClientRect().left <= event.clientX);
  if (!column || event.target.closest(".name")) return;
  document.querySelector(".pointed")?.classList.remove("pointed");
  column.parentElement.classList.add("pointed");
  byId("case").textContent = `${column.dataset.case}: ${column.title}`;
}

for (const column of cases) {
  column.addEventListener("click", () => {
    byId("query").value = byId("query").value === column.dataset.case ? "" : column.dataset.case;
    narrow();
  });
}
byId("query").addEventListener("input", narrow);
document.querySelector("table").addEventListener("pointermove", point);
narrow();
