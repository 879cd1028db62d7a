// Keep a tab's work in the browser, so that it outlives a reload and the server.
//
// A tab holds a lock on its own record. A duplicated tab finds that lock taken, and makes a copy.

const NAME = "mdpkit-explorer";
const STORES = ["tabs", "arrays"];
const KEPT_MILLISECONDS = 30 * 24 * 3600 * 1000;

const answer = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const arraysOf = (tab) => IDBKeyRange.bound([tab], [tab, Infinity]);

/** Whether this page got the lock, which it then holds for as long as it lives. */
const claim = (tab) =>
  new Promise((resolve) =>
    navigator.locks.request(tab, { ifAvailable: true }, (lock) => {
      resolve(Boolean(lock));
      return lock && new Promise(() => {});
    }),
  );

export class TabStorage {
  // Versions of a world share most of their arrays, so each is stored once, under a number.
  #numbers = new Map();
  #count = 0;

  /** Null if the browser allows no storage. Its `work` is what this tab last saved, if anything. */
  static async open() {
    try {
      const opening = indexedDB.open(NAME);
      opening.onupgradeneeded = () => STORES.forEach((it) => opening.result.createObjectStore(it));
      const storage = new TabStorage(await answer(opening));
      const earlier = sessionStorage.getItem(NAME);
      storage.work = earlier && (await storage.load(earlier));
      storage.tab = earlier && (await claim(earlier)) ? earlier : crypto.randomUUID();
      if (storage.tab !== earlier) await claim(storage.tab);
      sessionStorage.setItem(NAME, storage.tab);
      return storage;
    } catch {
      return null;
    }
  }

  constructor(database) {
    this.database = database;
  }

  async load(tab) {
    const [tabs, arrays] = this.#stores("readonly");
    const asked = [tabs.get(tab), arrays.getAll(arraysOf(tab))];
    const [record, stored] = await Promise.all(asked.map(answer));
    const byNumber = new Map(stored);
    return (
      record && JSON.parse(record.json, (_, it) => (it?.$array ? byNumber.get(it.$array) : it))
    );
  }

  /** `title` names work that is worth offering to a later tab. It rejects if the disk is full. */
  save(work, title) {
    const [tabs, arrays] = this.#stores("readwrite");
    const [old, numbers] = [this.#numbers, new Map()];
    if (old.size === 0) arrays.delete(arraysOf(this.tab));
    const json = JSON.stringify(work, (_, item) => {
      if (!ArrayBuffer.isView(item)) return item;
      const number = old.get(item) ?? numbers.get(item) ?? ++this.#count;
      // A copy, as a view would take the rest of its packet along.
      if (!old.has(item) && !numbers.has(item))
        arrays.put([number, item.slice()], [this.tab, number]);
      numbers.set(item, number);
      return { $array: number };
    });
    for (const [array, number] of old) if (!numbers.has(array)) arrays.delete([this.tab, number]);
    tabs.put({ tab: this.tab, title, json, time: Date.now() }, this.tab);
    this.#numbers = numbers;
    const { transaction } = tabs;
    transaction.commit(); // or a reload at this moment would abort it
    return new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => {
        this.#numbers = new Map();
        reject(transaction.error);
      };
    });
  }

  /** The `tab` and `title` of the latest work whose tab is closed. It forgets any that is old. */
  async latestClosed() {
    const open = (await navigator.locks.query()).held.map((lock) => lock.name);
    const records = await answer(this.#stores("readonly")[0].getAll());
    const closed = records.filter(({ tab }) => !open.includes(tab));
    const isOld = ({ time }) => Date.now() - time > KEPT_MILLISECONDS;
    const [tabs, arrays] = this.#stores("readwrite");
    for (const { tab } of closed.filter(isOld)) {
      tabs.delete(tab);
      arrays.delete(arraysOf(tab));
    }
    const offered = closed.filter((record) => record.title !== null && !isOld(record));
    return offered.sort((one, other) => other.time - one.time)[0];
  }

  #stores(mode) {
    const transaction = this.database.transaction(STORES, mode);
    return STORES.map((name) => transaction.objectStore(name));
  }
}
