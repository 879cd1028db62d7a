// Keep slow work from piling up behind quick input.

/** Wrap `job` so that calls made while it is running lead to just one more run. */
export function coalesced(job) {
  let running = null;
  let again = false;
  async function drain() {
    try {
      while (again) {
        again = false;
        await job();
      }
    } finally {
      running = null;
    }
  }
  return () => {
    again = true;
    running ??= drain();
    return running;
  };
}

export const delay = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

export const clamp = (number, low, high) => Math.min(Math.max(number, low), high);
