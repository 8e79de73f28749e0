// The place, and the controls that move it. A place is a question, a time and perhaps one policy's picked item.
const place = { chosen: null, time: 0, picked: null };
let player = null;

function clockAt(time) {
  if (time === END) return "the end";
  return `item ${time} of ${END}${frames ? `, ${secondsAt(time)} of ${(END * SECONDS_AN_ITEM).toFixed(1)} s` : ""}`;
}

// A jump or a new pick brings the place into view. A step leaves what the reader has scrolled.
function show({ chosen = place.chosen, time = place.time, picked = place.picked }, isJump = false) {
  const [focused, before] = [document.activeElement, { ...place }];
  const follows = isJump || (picked !== null && picked !== before.picked);
  const following = livesThatShowTime();
  Object.assign(place, { chosen, time: clamp(time, 0, END), picked });
  if (chosen !== before.chosen) {
    markChosen(chosen);
    showQuestion(questions[chosen]);
    showLosses(chosen);
    showLives(chosen);
  }
  if (picked !== before.picked || chosen !== before.chosen) showPicked(picked);
  $("#step").value = place.time;
  $("#clock").textContent = $("#step").ariaValueText = clockAt(place.time);
  showStep(place, follows);
  moveCursors(follows, following);
  if (!focused.isConnected) $("#step").focus({ preventScroll: true });
}

// A jump is a place to come Back from. A step is not.
function jump(to) {
  pause();
  keepScrolls();
  show(to, true);
  writeAddress("pushState");
  if (to.reveal) reveal(to.reveal);
}

function reveal(selector) {
  $(selector).focus({ preventScroll: true });
  $(selector).scrollIntoView({ block: selector === "#asked" ? "start" : "center" });
  followBar();
}

function stepTo(to) {
  pause();
  show(to);
  updateAddress();
}

function pause() {
  clearInterval(player);
  player = null;
  $("#play").textContent = "Play";
}

function play() {
  stepTo({ time: place.time === END ? 0 : place.time, picked: null });
  $("#play").textContent = "Pause";
  player = setInterval(() => {
    show({ time: place.time + 1 });
    updateAddress();
    if (place.time === END) pause();
  }, 1000 / $("#speed").value);
}

// A link that is opened for the first time scrolls to what it names.
function restore(isShared) {
  pause();
  const to = readAddress();
  filterOverview(filters());
  show(to, true);
  if (history.state) restoreScrolls(history.state);
  else if (isShared) reveal(to.picked ? "#note" : "#asked");
}

function zoomBy(factor) {
  zoomTo(zoom * factor);
  lives.forEach(drawBars);
  lives.forEach(centre);
  followBar();
}

// Without a theme, takes the last that was chosen.
function setTheme(theme) {
  try {
    theme ? localStorage.setItem("emr-gym-theme", theme) : (theme = localStorage.getItem("emr-gym-theme"));
  } catch {
    // A notebook's frame has no storage.
  }
  document.documentElement.style.colorScheme = theme ?? "";
}

function switchTheme() {
  const chosen = document.documentElement.style.colorScheme;
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  setTheme(isDark ? "light" : "dark");
}

function fitWidth() {
  document.body.classList.toggle("narrow", document.body.clientWidth < 340 + 175 * tracks.length);
  followBar();
}

document.title = $("#title").textContent = replay.title;
$("#step").max = END;
$("#clock").style.minWidth = `${0.85 * clockAt(END - 1).length}ch`; // So that the slider keeps its width.
setTheme();
fitWidth();
buildOverview();
lives.forEach(buildLife);
zoomTo(1);
for (const name of FILTERS) {
  $(`#${name}`).oninput = () => {
    filterOverview(filters());
    updateAddress();
  };
}
$("#step").oninput = ({ target }) => stepTo({ time: target.valueAsNumber, picked: null });
$("#earlier").onclick = () => stepTo({ time: place.time - 1, picked: null });
$("#later").onclick = () => stepTo({ time: place.time + 1, picked: null });
$("#play").onclick = () => (player === null ? play() : pause());
$("#speed").addEventListener("change", () => player !== null && play());
$("#in").onclick = () => zoomBy(2);
$("#out").onclick = () => zoomBy(1 / 2);
$("#theme").onclick = switchTheme;
$("#enlarged").onclick = () => $("#enlarged").close();
// The next step would replace a button between its press and its release, and the click would be lost.
$("#now").addEventListener("pointerdown", ({ target }) => target.closest("button") && pause());
$("main").addEventListener("keydown", ({ key }) => key === "Escape" && place.picked && unpick());
window.onresize = fitWidth;
window.onpopstate = () => restore(false);
restore(/question=/.test(location.hash) && performance.getEntriesByType("navigation")[0]?.type === "navigate");
