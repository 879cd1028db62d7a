// Loads modules from their sources, for the widget: a notebook's import map is not ours to set.

function load(sources, entry) {
  const urls = new Map();

  function urlOf(name) {
    if (!urls.has(name)) {
      const linked = sources[name].replace(/(?<= from ")[\w-]+\.js(?=";)/g, urlOf);
      urls.set(name, URL.createObjectURL(new Blob([linked], { type: "text/javascript" })));
    }
    return urls.get(name);
  }

  return import(urlOf(entry)).finally(() => urls.forEach((url) => URL.revokeObjectURL(url)));
}
