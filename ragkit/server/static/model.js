// Knows the server's language model, and asks before its download begins.

import { byId, byteSize, show } from "./elements.js";
import { request } from "./requests.js";

export const LET_IT_TRY = "Let the model try";

/** The status's `language_model`, or null. */
export let model = null;

let isOnItsWay = false;

export function setModel({ language_model: described, preparation }) {
  model = described;
  const name = model?.name.replace(/^local:/, "");
  isOnItsWay = Boolean(preparation && name?.startsWith(preparation.model));
  const words = "Answers in the documents’ own words";
  const writer = model?.answers === "always" ? `Answers by ${model.name}` : answersByItself() ? `${words}, or by ${name} where those are not sure` : words;
  show(byId("writer"), writer);
}

/** Whether a plain question may go to the model. One that is only a fallback is never downloaded unasked. */
export function answersByItself() {
  return model?.answers === "always" || (model?.answers === "when unsure" && !model.needs_download);
}

/** Resolves to whether the model may be used, after telling the size of its download if it needs one. */
export async function mayUseModel() {
  if (!model.needs_download || isOnItsWay) return true;
  const dialog = byId("download");
  show(byId("download-size"), "Finding its size…");
  byId("start-download").hidden = true;
  dialog.returnValue = "";
  dialog.showModal();
  const closed = new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  try {
    const { bytes } = await (await request("api/model/download")).json();
    const work = bytes ? `download ${byteSize(bytes)}` : "prepare it";
    show(byId("download-size"), `${model.name.replace(/^local:/, "")} runs on the server, which must first ${work}. That happens once, and takes some minutes.`);
    show(byId("start-download"), bytes ? `Download ${byteSize(bytes)}` : "Prepare it");
  } catch (error) {
    show(byId("download-size"), error.message);
  }
  await closed;
  return dialog.returnValue === "yes";
}
