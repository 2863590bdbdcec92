#include "analyze/btt/tie_order.h"

struct node {
	uint64_t key;
	struct node *child[2];
	bool is_red;
};

static bool is_red(const struct node *node)
{
	return node && node->is_red;
}

/* Lifts the child on `side`. */
static struct node *rotate(struct node *node, int side)
{
	struct node *lifted = node->child[side];

	node->child[side] = lifted->child[!side];
	lifted->child[!side] = node;
	return lifted;
}

static struct node *insert(struct node *node, struct node *added)
{
	if (!node)
		return added;

	int side = added->key > node->key;
	struct node *child = node->child[side] = insert(node->child[side], added);
	if (!child->is_red || (!is_red(child->child[0]) && !is_red(child->child[1])))
		return node;

	node->is_red = true;
	if (is_red(node->child[!side])) {
		child->is_red = node->child[!side]->is_red = false;
		return node;
	}
	if (is_red(child->child[!side]))
		node->child[side] = rotate(child, !side);
	node = rotate(node, side);
	node->is_red = false;
	return node;
}

static uint32_t *walk(const struct node *node, const struct node *first, uint32_t *order)
{
	if (!node)
		return order;
	order = walk(node->child[1], first, walk(node->child[0], first, order));
	*order = node - first;
	return order + 1;
}

void tie_order(const uint64_t *keys, size_t count, uint32_t *order)
{
	scoped_free struct node *nodes = alloc_zeroed(count, sizeof(*nodes));
	struct node *root = NULL;

	for (size_t i = 0; i < count; i++) {
		nodes[i] = (struct node){ .key = keys[i], .is_red = true };
		root = insert(root, &nodes[i]);
		root->is_red = false;
	}
	walk(root, nodes, order);
}
