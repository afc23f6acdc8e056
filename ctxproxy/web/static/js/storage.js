// What outlasts a reload. A browser may refuse storage, and the page then works until it is closed.

export function remembered(name) {
  try {
    return localStorage.getItem(name);
  } catch {
    return null;
  }
}

export function remember(name, value) {
  try {
    localStorage.setItem(name, value);
  } catch {
    // Nothing is lost but the next visit's head start.
  }
}
