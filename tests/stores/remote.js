// Lets a test call functions inside a Worker, and look into its Durable Objects.

export const inspected = (Base) =>
  class extends Base {
    constructor(state) {
      super(state);
      this.sql = state.storage.sql;
    }

    async fetch(request) {
      if (!request.url.endsWith('/sql')) return super.fetch(request);
      return Response.json(this.sql.exec(await request.text()).toArray());
    }
  };

export const query = async (stub, body) =>
  (await stub.fetch('https://object.invalid/sql', { method: 'POST', body })).json();

export const serve = (actions) => async (request) => {
  const [action, ...args] = await request.json();
  try {
    return Response.json({ value: await actions[action](...args.map((arg) => arg ?? undefined)) });
  } catch (error) {
    return Response.json({ error: error.message });
  }
};

export async function callIn(worker, args) {
  const { value, error } = await (await worker.fetch('/', { method: 'POST', body: JSON.stringify(args) })).json();
  if (error) throw new Error(error);
  return value;
}
