// The painting tools. `options` are a tool's own settings. `marks` gives what it leaves in a cell,
// from those, the world and the cell that the stroke began on, or else says why it cannot.

import { BLANK } from "./painting.js";
import { DIRECTIONS, EXIT, PAYING, PLAIN, WALL } from "./world.js";

const NO_LINKS = { teleports: -1, portals: -1 };

export const TOOLS = {
  inspect: { label: "Inspect", key: "1", hint: "Click a cell for its backup, or drag to pan" },
  wall: {
    label: "Wall",
    key: "2",
    hint: "Paint walls, or begin on one to erase",
    marks: (_, world, first) => ({
      ...NO_LINKS,
      oneWay: -1,
      kinds: world.kinds[first] === WALL ? PLAIN : WALL,
      rewards: 0,
    }),
  },
  exit: {
    label: "Exit",
    key: "3",
    hint: "Paint cells that end the episode",
    options: { pays: 1 },
    marks: ({ pays }) => ({ ...NO_LINKS, kinds: EXIT, rewards: pays }),
  },
  reward: {
    label: "Reward",
    key: "4",
    hint: "Paint floor with its own reward",
    options: { pays: -0.5 },
    marks: ({ pays }) => ({ kinds: PAYING, rewards: pays }),
  },
  start: { label: "Start", key: "5", hint: "Place the start" },
  floor: { label: "Erase", key: "6", hint: "Paint plain floor", marks: () => BLANK },
  ice: {
    label: "Ice",
    key: "i",
    hint: "Paint cells with their own slip",
    options: { slip: 0.6 },
    sparesWalls: true,
    marks: ({ slip }) => ({ ice: [slip, 0, 0] }),
  },
  wind: {
    label: "Wind",
    key: "w",
    hint: "Paint a push that is added to each move from a cell",
    options: { way: 0, strength: 1 },
    marks: ({ way, strength }) => ({ wind: DIRECTIONS[way].map((part) => part * strength + 0) }),
  },
  oneWay: {
    label: "One-way",
    key: "o",
    hint: "Paint cells that cannot be entered or left against their arrow",
    options: { way: 3 },
    sparesWalls: true,
    marks: ({ way }) => ({ oneWay: way }),
  },
  portal: {
    label: "Portal",
    key: "p",
    hint: "Paint cells that pay on entry, and send the agent to another",
    options: { pays: -100, target: "start", row: 0, column: 0 },
    marks({ pays, target, row, column }, world) {
      const chosen = row < world.height && column < world.width ? row * world.width + column : -1;
      const cell = target === "start" ? (world.starts[0]?.[0] ?? -1) : chosen;
      if (cell < 0 || world.kinds[cell] === WALL) {
        return "A portal must lead to a cell that is not a wall. Paint a start, or choose a cell.";
      }
      return { kinds: PAYING, rewards: pays, teleports: -1, portals: cell };
    },
  },
};
