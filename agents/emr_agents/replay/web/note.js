// Why an item went, in words, and the note that tells a picked item's life.
const note = $("#note");
const NOTE_GAP = 14;

function ratingOf(track, item) {
  const figure = figureText(track, lastFigure(track, item));
  return figure && (track.hasChances ? `Its chance of eviction was ${figure}` : `Its score was ${figure}`);
}

function reasonFor(track, item) {
  if (replay.budget && replay.costs[item] > replay.budget) return "It costs more than the whole budget.";
  if (track.hasChances) return present([track.reason && `${track.reason}.`, reasonByChance(track, item)]).join(" ");
  const [rating, ties] = [ratingOf(track, item), track.ties[track.goesBy[item]]];
  if (ties === undefined) return "";
  if (track.reason) return ties ? `${track.reason}. Of ${number(ties + 1)} such items, the oldest goes.` : `${track.reason}.`;
  return ties ? `${rating}, tied for the lowest with ${counted(ties, "other")}: the oldest goes.` : `${rating}, the lowest.`;
}

function reasonByChance(track, item) {
  const chance = figureText(track, lastFigure(track, item));
  const earlier = track.evictedAt[track.goesAt[item]].filter((other) => track.goesBy[other] < track.goesBy[item]);
  const when = earlier.length ? ` once item${earlier.length > 1 ? "s" : ""} ${earlier.join(", ")} had gone` : "";
  return track.draws ? `It was drawn at random, with a chance of ${chance}${when}.` : `Its chance of eviction, ${chance}, was the highest${when}.`;
}

function valuedIn(track, item) {
  if (!Object.keys(track.keyWords).length) return "";
  const words = track.keyWords[item];
  return make("p.valued", {}, words ? `The words that made it worth keeping: ${words.join(" · ")}` : "No single word added much to its worth.");
}

function departureOf(track, item) {
  const time = track.goesAt[item];
  if (time === Infinity) {
    const rating = (track.hasChances || !track.reason) && ratingOf(track, item);
    return [make("p", {}, "Kept to the end. ", rating && `${rating}${track.itemScores ? "" : " at the last decision"}.`)];
  }
  if (time === item) return [make("p", {}, "Dropped on arrival. ", reasonFor(track, item))];
  const inVain = isDropped(track, time) && ", which was then dropped too";
  return [
    make("p", {}, "Evicted at ", link(nameOf(time), { time }), inVain, ". ", reasonFor(track, item)),
    make("p.successor", {}, make("small", {}, inVain ? `Item ${time}: ` : `It made room for item ${time}: `), ...contentOf(time, track)),
  ];
}

function fillNote(track, item) {
  const ousted = track.evictedAt[item].filter((other) => other !== item);
  const cost = replay.budget && `, costing ${number(replay.costs[item])}`;
  const evicting = ousted.length > 0 && `, and evicted item${ousted.length > 1 ? "s" : ""} ${ousted.join(", ")}`;
  const parts = [
    make("button.close", { ariaLabel: "Close", onclick: unpick }, "×"),
    make("h3", {}, `Item ${item} in ${track.name}`),
    make("p.picked-item", {}, ...contentOf(item, track)),
    valuedIn(track, item),
    make("p", {}, "Arrived as ", link(nameOf(item), { time: item }), cost, evicting, "."),
    ...departureOf(track, item),
  ];
  note.replaceChildren(...present(parts));
}

// Under the point, which is in the window's pixels, or over it if that spares the controls.
function placeNote({ element, view }, { x, y }) {
  const [outer, inner] = [element.getBoundingClientRect(), view.getBoundingClientRect()];
  note.style.left = `${clamp(x - outer.left - note.offsetWidth / 2, 0, outer.width - note.offsetWidth)}px`;
  const level = clamp(y, inner.top, inner.bottom);
  const [under, over] = [level + NOTE_GAP, level - NOTE_GAP - note.offsetHeight];
  const isOver = over > 0 && under + note.offsetHeight > $("#controls").getBoundingClientRect().top;
  note.style.top = `${(isOver ? over : under) - outer.top}px`;
}

function unpick() {
  lives[place.picked.track].view.focus({ preventScroll: true });
  stepTo({ picked: null });
}
