version: 1
person: user_id
arrives_within: 0s  # no job is running, so no row is on its way

identifiers:
  user_id: {type: integer}
  email: {type: email}

  invoice_id: {type: integer}
stores:
  shop: {type: sqlite, uri: "sqlite:///shop.db"}
lineage:
  openlineage: lineage
  approve: [exports/*]
datasets:
  customers:        # the system of record
    store: shop
    table: customers
    keys: {id: user_id, email: email}
    links: [email -> user_id, user_id -> email]
    purge: rewrite
  invoices:         # kept by law, without the customer
    store: shop
    table: invoices
    keys: {customer_id: user_id, id: invoice_id}
    links: [user_id -> invoice_id]
    retain: {duty: tax records, for: 6y}
    anonymize: {customer_id: null, name: null}
    purge: rewrite
  events:           # Parquet, partitioned by day
    location: ./lake/events
    keys: {user_id: user_id}
  recommendations:  # JSON Lines, in a folder for each customer
    location: ./lake/recommendations
    keys: {user_id: user_id}
  orders:           # Iceberg
    location: ./lake/orders
    keys: {customer_id: user_id}
  reviews:          # Delta
    location: ./lake/reviews
    keys: {author: email}
  tickets:          # JSON Lines, gzipped
    location: ./support/tickets
    keys: {requester.email: email}
  contacts:         # CSV from a spreadsheet
    location: ./crm/contacts.csv
    keys: {Customer ID: user_id, Email: email}
