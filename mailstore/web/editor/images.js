// The editor shows images as `data:` URLs, since its frame may not fetch anything.

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** @param {Blob} blob @returns {Promise<string>} */
export function dataUrlOf(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** @param {string} url @param {string} name @returns {File | null} null if it is damaged */
export function fileOf(url, name) {
  const [, type = "", base64 = ""] = /^data:([^;,]*);base64,(.*)/s.exec(url) ?? [];
  try {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
    const ending = /\.\w{3,4}$/.test(name) ? "" : `.${type.split("/")[1]}`;
    return new File([bytes], name + ending, { type });
  } catch {
    return null;
  }
}
