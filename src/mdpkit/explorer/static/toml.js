// Write a grid world as the TOML that `mdpkit.load` reads. It is done here so as to need no server.

import { EXIT, PAYING, WALL, columnOf, rowOf } from "./world.js";

const SETTINGS = [
  "discount",
  "minimize",
  "slip",
  "moves",
  "reward_on",
  "step_reward",
  "bump_reward",
];
const LETTERS = "ABCDEIJKLMNOPQRTUVWXYZ"; // F, G, H and S have meanings already

const entries = (fields) =>
  Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name} = ${literal(value)}`);

function literal(value) {
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  return typeof value === "object" ? `{ ${entries(value).join(", ")} }` : JSON.stringify(value);
}

const place = (world, cell) => [rowOf(world, cell), columnOf(world, cell)];
const slipOf = (side, back, stay) => (back || stay ? { side, back, stay } : side);

/** What the legend would say of a cell. */
function meaning(world, cell) {
  const kind = world.kinds[cell];
  const ice = world.ice?.subarray(3 * cell, 3 * cell + 3);
  const wind = world.wind?.subarray(2 * cell, 2 * cell + 2);
  const link = (layer) => (layer?.[cell] >= 0 ? place(world, layer[cell]) : undefined);
  return {
    reward: kind === EXIT || kind === PAYING ? world.rewards[cell] : undefined,
    exit: kind === EXIT || undefined,
    wall: kind === WALL || undefined,
    teleport: link(world.teleports),
    portal: link(world.portals),
    one_way: world.actions[world.oneWay?.[cell]],
    slip: ice && !Number.isNaN(ice[0]) ? slipOf(...ice) : undefined,
    wind: wind?.some((push) => push) ? [...wind] : undefined,
  };
}

/** `legend` has the token of each meaning that needs one, and gains any new one. */
function tokenOf(fields, legend) {
  const given = Object.keys(fields).filter((name) => fields[name] !== undefined);
  const exit = `${fields.reward < 0 ? "" : "+"}${fields.reward}`;
  const standard = { "": ".", wall: "#", "reward,exit": exit }[given];
  if (standard) return standard;
  const text = literal(fields);
  const round = Math.floor(legend.size / LETTERS.length);
  const spare = LETTERS[legend.size % LETTERS.length] + (round ? round + 1 : "");
  if (!legend.has(text)) legend.set(text, spare);
  return legend.get(text);
}

export function asToml(world) {
  const legend = new Map();
  const tokens = Array.from(world.kinds, (_, cell) => tokenOf(meaning(world, cell), legend));
  const settings = Object.fromEntries(SETTINGS.map((name) => [name, world.settings[name]]));
  settings.slip = slipOf(settings.slip, world.settings.slip_back, world.settings.slip_stay);
  const [[first] = [], ...others] = world.starts;
  if (others.length) {
    settings.start = world.starts.map(([cell, share]) => [...place(world, cell), share]);
  } else if (tokens[first] === ".") {
    tokens[first] = "S";
  } else if (first !== undefined) {
    settings.start = place(world, first);
  }
  const widths = new Array(world.width).fill(0);
  tokens.forEach((token, cell) => {
    widths[columnOf(world, cell)] = Math.max(widths[columnOf(world, cell)], token.length);
  });
  const rows = Array.from({ length: world.height }, (_, row) =>
    widths.map((width, column) => tokens[row * world.width + column].padStart(width)).join(" "),
  );
  const explained = [...legend].map(([text, token]) => `${token} = ${text}`);
  const parts = [entries(settings), "", 'map = """', rows, '"""'];
  return [...parts, legend.size ? ["", "[legend]", explained] : [], ""].flat(2).join("\n");
}
