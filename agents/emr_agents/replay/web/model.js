// At time t the item t arrives, and at the last time the stream has ended. Under a budget, one arrival may take
// several decisions.
const replay = JSON.parse(document.querySelector("#data").textContent);
const { items, questions, tracks, frames } = replay;
const END = items.length;
const SECONDS_AN_ITEM = frames && END > 1 ? frames[1].seconds - frames[0].seconds : 1;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const best = (values, worth) => values.reduce((first, value) => (worth(value) > worth(first) ? value : first));

for (const track of tracks) {
  track.isByPosition = track.itemScores?.every((score, item) => Math.abs(score) === item);
  track.goesAt = items.map(() => Infinity);
  track.goesBy = []; // The decision that evicts each item.
  track.evictedAt = items.map(() => []);
  track.evicted.forEach((item, decision) => {
    track.goesAt[item] = track.arrivals[decision];
    track.goesBy[item] = decision;
    track.evictedAt[track.arrivals[decision]].push(item);
  });
}

const isDropped = (track, item) => track.goesAt[item] === item;

// What the memory holds as the item arrives, without that item.
const heldAt = (track, time) => [...Array(time).keys()].filter((item) => track.goesAt[item] >= time);

const costOf = (positions) => positions.reduce((sum, item) => sum + replay.costs[item], 0);

// The time nearest to this one at which the memory shows the item.
const timeInLife = (track, item, time) => clamp(time, item, Math.min(track.goesAt[item], END));

// An item's score or chance: when it went or, if it stayed, at the last decision.
const lastFigure = (track, item) => track.itemScores?.[item] ?? track.lastFigures[item];

// The same for the candidates of an arrival's first decision. An item that goes has that of its own decision.
function figuresAt(track, time, candidates) {
  const figures = track.figures[track.arrivals.indexOf(time)];
  const figureOf = (item, slot) => (track.goesAt[item] === time ? lastFigure(track, item) : figures?.[slot]);
  return candidates.map((item, slot) => track.itemScores?.[item] ?? figureOf(item, slot));
}
